import { Readable } from 'node:stream';
import { pack, unpack } from 'msgpackr';
import { Structure, type Batch } from '#batch';
import { createWriter, readInput } from '#formats';
import { describeProblem, QueryRunner, unseenPathWarnings } from '#operators';
import { layoutOf, scansOf, type Query } from '#plan';
import type { LocalPlugins } from '../local-plugins.js';
import { parseExactly, stringifyExactly } from './exact-json.js';
import type { TestCase } from './read-cases.js';

/** The most restarts for each stream. A restart takes a new worker, which costs far more than a case's items. */
const RESTARTS_MAX = 4;

interface Played {
  readonly results: readonly unknown[];
  readonly warnings: readonly string[];
}

/** Chooses after which items to restart. The first cut follows one item, to catch an operator in mid-count. */
function cutsIn(length: number): number[] {
  const count = Math.min(length, RESTARTS_MAX);
  return Array.from({ length: count }, (_, i) => 1 + Math.round((i * (length - 1)) / Math.max(1, count - 1)));
}

async function* batchesOf(stream: string, items: readonly object[], start: number, end: number): AsyncGenerator<Batch> {
  const lines = items.slice(start, end).map((item) => `${stringifyExactly(item)}\n`);
  const chunks = Readable.from([Buffer.from(lines.join(''))]);
  const parts = readInput({ source: `the stream "${stream}"`, chunks, options: { format: 'ndjson' } });
  for await (const { batch } of parts) {
    const before = start;
    start += batch.length;
    if (batch.length > 0) yield batch.locatedBy((row) => `item ${before + row + 1} of "${stream}"`);
  }
}

/** Updates the checkpoint, and starts a new runner from it alone, as a peer does that takes a query over. */
async function restart(
  runner: QueryRunner,
  checkpoint: Map<string, Buffer>,
  query: Query,
  plugins: LocalPlugins,
): Promise<QueryRunner> {
  for (const [key, value] of runner.takeChanges()) {
    if (value === undefined) checkpoint.delete(key);
    else checkpoint.set(key, Buffer.from(pack(value)));
  }
  await plugins.close();
  const saved = [...checkpoint].map(([key, bytes]) => [key, unpack(bytes) as unknown] as const);
  return new QueryRunner(query, new Map(saved), plugins.host);
}

/** Feeds a query its streams one after the other, and then ends them. Throws if a plugin is stopped. */
export async function play(
  query: Query,
  streams: TestCase['streams'],
  plugins: LocalPlugins,
  how: 'whole' | 'with restarts',
): Promise<Played> {
  const names = scansOf(query.plan).map(({ stream }) => stream);
  const writer = createWriter('ndjson', layoutOf(query), { isLive: true });
  const output: string[] = [];
  const unseen = new Set<string>();
  const checkpoint = new Map<string, Buffer>();
  let runner = new QueryRunner(query, new Map(), plugins.host);
  try {
    for (const [index, name] of names.entries()) {
      const items = streams[name];
      const structure = new Structure();
      const ends = how === 'whole' ? [items.length] : cutsIn(items.length);
      for (const [slice, end] of ends.entries()) {
        for await (const batch of batchesOf(name, items, ends[slice - 1] ?? 0, end)) {
          structure.observe(batch);
          output.push(writer.write(await runner.push(batch, undefined, index)).toString());
        }
        if (how === 'with restarts') runner = await restart(runner, checkpoint, query, plugins);
      }
      for (const warning of unseenPathWarnings(query, structure.items, name)) unseen.add(warning);
    }
    for (const index of names.keys()) output.push(writer.write(await runner.end(index)).toString());
  } finally {
    await plugins.close();
  }
  return {
    results: output.join('').split('\n').filter(Boolean).map(parseExactly),
    warnings: [...unseen, ...runner.problems.list().map(describeProblem)],
  };
}
