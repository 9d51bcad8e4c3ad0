import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { PluginInfo, PluginLogLine } from '#control';
import { bundlePlugin, packFiles } from '#sandbox';
import type { Api } from './api.js';
import { scratchFolder } from './command.js';

/** The package of a plugin whose `src/index.ts` is `source`. `more` overrides members of its package.json. */
export async function packageOf(name: string, version: string, source: string, more: object = {}): Promise<Buffer> {
  const folder = scratchFolder();
  mkdirSync(join(folder, 'src'));
  writeFileSync(join(folder, 'package.json'), JSON.stringify({ name, version, starglobe: { sdk: '^1.0.0' }, ...more }));
  writeFileSync(join(folder, 'src/index.ts'), source);
  return packFiles(await bundlePlugin(folder));
}

/** The hub's answer, whether it takes the package or not. */
export function upload(api: Api, packed: Buffer, search = '') {
  return api.call('POST', `/v1/plugins${search}`, packed, { 'content-type': 'application/gzip' });
}

/** Throws if the hub refuses it. */
export async function publish(api: Api, name: string, version: string, source: string): Promise<PluginInfo> {
  return api.ok('POST', '/v1/plugins', await packageOf(name, version, source), { 'content-type': 'application/gzip' });
}

export async function logOf(api: Api, label: string): Promise<PluginLogLine[]> {
  return (await api.ok('GET', `/v1/plugins/${encodeURIComponent(label)}/log`)).lines;
}

/** The first line of a plugin's source: the SDK, and a field of each of two types. */
export const PRELUDE = `import { defineAggregate, defineFunction, defineOperator } from 'starglobe/sdk'; const number = { type: 'number', description: 'A number.' }, string = { type: 'string', description: 'A text.' };`;

/** A query whose `ext:` names are those of one plugin. */
export function using(label: string, query: string) {
  return `declare namespace ext = "plugin:${label}"; ${query}`;
}

export function parsed<Item = unknown>(ndjson: string): Item[] {
  return ndjson
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));
}

export interface Reading {
  n: number;
  star: string;
  time: number;
  flux: number;
}

/** The results that are stored so far. */
export async function resultsSoFar<Item = unknown>(api: Api, id: string) {
  return parsed<Item>(await api.ok('GET', `/v1/subscriptions/${id}/results?format=ndjson`));
}

/** `ext:balance()` sums each star's flux on two streams in bins of time, and carries the difference from bin to bin. */
export const BALANCE = `${PRELUDE}
const reading = { star: string, time: number, flux: number };
export const balance = defineOperator({
  description: 'The balance of two streams.',
  inputs: { gains: reading, losses: reading },
  parameters: { width: number },
  outputs: { star: string, until: number, items: number, balance: number },
  clock: 'time',
  open: ({ parameters: { width }, state, writer, setTimer }) => ({
    next({ star, time, flux }, stream) {
      const until = (Math.floor(time / width) + 1) * width;
      const bin = state.get(until + star);
      const change = stream === 'gains' ? flux : -flux;
      if (bin) bin.push(change);
      else state.set(until + star, [change]);
      setTimer(until, star);
    },
    timer(until, star) {
      const bin = state.get(until + star);
      state.delete(until + star);
      state.set(star, bin.reduce((sum, change) => sum + change, state.get(star) ?? 0));
      writer.write({ star, until, items: bin.length, balance: state.get(star) });
    },
  }),
});`;

/** What `ext:balance()` gives, however its streams interleave. */
export function balancesOf(gains: Reading[], losses: Reading[], width: number) {
  const all = [...gains, ...losses.map((item) => ({ ...item, flux: -item.flux }))];
  const stars = [...new Set(all.map(({ star }) => star))].sort();
  const bins = Math.floor(Math.max(...all.map(({ time }) => time)) / width) + 1;
  return Array.from({ length: bins }, (_, i) => (i + 1) * width).flatMap((until) =>
    stars.flatMap((star) => {
      const before = all.filter((item) => item.star === star && item.time < until);
      const items = before.filter(({ time }) => time >= until - width).length;
      return items > 0 ? [{ star, until, items, balance: before.reduce((sum, { flux }) => sum + flux, 0) }] : [];
    }),
  );
}

/** `ext:rank()` adds to each item how many of its star have come so far, and ends with each star's count. */
export const RANK = `${PRELUDE}
export const rank = defineOperator({
  description: 'Counts by star.',
  inputs: { items: { star: string } },
  outputs: { rank: number },
  open: ({ state, writer }) => ({
    next({ star }) {
      state.set(star, (state.get(star) ?? 0) + 1);
      writer.forward({ rank: state.get(star) });
    },
    close: () => state.keys().forEach((star) => writer.write({ rank: state.get(star) })),
  }),
});`;

export function ranksOf(items: Reading[]) {
  const count = (star: string, end?: number) => items.slice(0, end).filter((item) => item.star === star).length;
  return [
    ...items.map((item, i) => ({ ...item, rank: count(item.star, i + 1) })),
    ...[...new Set(items.map(({ star }) => star))].sort().map((star) => ({ rank: count(star) })),
  ];
}

/** Source text that keeps a worker busy for at least this long. */
export function busyFor(ms: number | string) {
  return `for (const until = Date.now() + ${ms}; Date.now() <= until; );`;
}
