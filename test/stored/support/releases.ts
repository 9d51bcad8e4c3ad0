import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Api, serve } from '../../support/api.js';
import { scratchFolder } from '../../support/command.js';
import { readArchive, writeFiles } from './archive.js';

export const FIXTURES = 'test/fixtures/stored';
const CENTURY_SECONDS = 100 * 365 * 86_400;
/** A source's path must be absolute. On Linux, this one is the folder `incoming` wherever the hub runs. */
export const INCOMING = '/proc/self/cwd/incoming';

/** The retention keeps the fixtures from expiring. */
export const HUB_OPTIONS = ['--retention-seconds', String(CENTURY_SECONDS), '--allow-target', '127.0.0.1/32'];
export const PEER_OPTIONS = ['--allow-folder', INCOMING];

/** The folders that the recipe has written, oldest first. */
export const RELEASES = readdirSync(FIXTURES)
  .filter((name) => /^\d/.test(name))
  .sort(new Intl.Collator('en', { numeric: true }).compare);

/** What the hub said before it was stopped. */
export interface Answers {
  /** The subscriptions' ids, by the recipe's names for them. */
  ids: Record<string, string>;
  webhookSecret: string;
  /** These tokens open nothing but this fixture. */
  tokens: Record<'owner' | 'reader' | 'outsider' | 'revoked', string>;
  /** The answer of each route, without the members that say how things are running. */
  routes: Record<string, unknown>;
  /** Each stream's items as NDJSON. */
  items: Record<string, string>;
}

/** Version 0.1.0 wrote the 32-bit float 0.1 with the digits of a 64-bit one. The stored value is the same. */
export function parseAnswers(json: string): Answers {
  return JSON.parse(json.replaceAll(String(Math.fround(0.1)), '0.1'));
}

export function answersOf(release: string): Answers {
  return parseAnswers(readFileSync(join(FIXTURES, release, 'answers.json'), 'utf8'));
}

/** A new folder that has the release's data folder as `data`, and an empty `incoming`. */
export async function restore(release: string) {
  const home = scratchFolder();
  writeFiles(await readArchive(join(FIXTURES, release, 'data.tar.br')), join(home, 'data'));
  writeFiles(new Map(), join(home, 'incoming'));
  return home;
}

/** The hub of the recipe and of the tests. */
export async function serveIn(home: string) {
  const options = ['--peers', '2', ...HUB_OPTIONS, ...PEER_OPTIONS];
  const { api, command } = await serve('data', options, { STARGLOBE_TOKEN: 'operator' }, { cwd: home });
  return { api: new Api(api.url, 'operator'), command };
}
