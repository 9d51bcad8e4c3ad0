import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Api } from '../support/api.js';

/** Each is 10 MB that hold only offsets. */
const KAFKA_INDEX = /\.(?:time)?index$/;

/** The files below a folder that have any of these texts. A file that its server has just deleted has none. */
export function filesWith(folder: string, texts: string[]) {
  const entries = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return entries
    .map((entry) => join(entry.parentPath, entry.name))
    .filter((path) => !KAFKA_INDEX.test(path))
    .filter((path) => {
      try {
        const bytes = readFileSync(path);
        return texts.some((text) => bytes.includes(text));
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code === 'ENOENT') return false;
        throw error;
      }
    });
}

export const SIGNING_SECRET = `whsec_${Buffer.from('a signing secret of 32 bytes, ok').toString('base64')}`;

/** Each stands in one place of what `storeSecrets` makes. */
export const SECRETS = [
  'hook-path-4711',
  'failure-path-4712',
  'url-password-4713',
  'sasl-password-4714',
  'registry-password-4715',
  'failing-path-4716',
  SIGNING_SECRET,
];

/**
 * Gives a hub each kind of secret, and has it use them. The sources and one delivery fail, so that their reasons are
 * stored and logged too. `server` is a receiver that refuses the path /failing-path-4716.
 */
export async function storeSecrets(api: Api, server: { url: string; port: number }) {
  const host = `127.0.0.1:${server.port}`;
  await api.ok('PUT', '/v1/streams/guarded');
  const id = await api.subscribe('stream("guarded")', {
    failureWebhook: `${server.url}/failure-path-4712`,
    deliver: [
      { type: 'webhook', url: `${server.url}/hook-path-4711`, secret: SIGNING_SECRET },
      { type: 'webhook', url: `${server.url}/failing-path-4716` },
    ],
  });
  await api.ok('PUT', '/v1/sources/table', {
    type: 'postgres',
    stream: 'table',
    url: `postgres://reader:url-password-4713@${host}/survey`,
    table: 'alerts',
  });
  await api.ok('PUT', '/v1/sources/topic', {
    type: 'kafka',
    stream: 'topic',
    brokers: [host],
    topics: ['alerts'],
    login: { mechanism: 'plain', username: 'reader', password: 'sasl-password-4714' },
    registry: `http://reader:registry-password-4715@${host}`,
  });
  await api.publish('guarded', '{"n": 1}');
  await api.reaches(id, { deliveries: [{ delivered: 1 }, { state: 'stalled' }] });
  await api.shows('/v1/sources/table', { state: 'stalled' });
  return id;
}
