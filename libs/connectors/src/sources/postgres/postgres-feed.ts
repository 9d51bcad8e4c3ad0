import { createHash } from 'node:crypto';
import { addAbortListener } from 'node:events';
import type { PostgresSource } from '#control';
import { readMessages, type MessageSettings } from '#formats';
import { sleepOrThrow } from '../../shared/sleep.js';
import { withoutPassword } from '../../shared/without-password.js';
import type { FeedContext, SourceBatch, SourceType } from '../feed.js';
import { LateRows } from './postgres-late-rows.js';
import { connectTo, parseDatabaseUrl } from './postgres-login.js';
import { readNewRows, type HighestRead } from './postgres-new-rows.js';
import { PostgresRelation, type OrderedRow, type PostgresRow } from './postgres-rows.js';
import { SPAN_LIMITS, ValueSpans, type SpanLimits } from './postgres-spans.js';

const WRITERS_PATIENCE_MS = 5000;
const ENTRY = 'place';

/** The place of a source that reads its rows once: how many it has read, and their hash. */
interface Prefix {
  readonly count: number;
  readonly hash?: string;
}

async function sourceBatchOf<Own extends PostgresRow>(
  rows: readonly Own[],
  reading: MessageSettings,
  positionOf: (row: Own, index: number) => string,
): Promise<SourceBatch> {
  const messages = rows.map(({ json }) => Buffer.from(json));
  const { parts, faults } = await readMessages(
    messages.map((bytes) => ({ bytes, start: 0, end: bytes.length })),
    reading,
  );
  return {
    parts,
    faults: [...faults].map(([at, reason]) => ({ position: positionOf(rows[at], at), reason, bytes: messages[at] })),
  };
}

/** Reads all rows once. After a crash it starts over, and goes on only if the first rows are still the same. */
async function* readOnce(rows: PostgresRelation, { checkpoint, reading }: FeedContext): AsyncGenerator<SourceBatch> {
  const done = checkpoint.take<Prefix>(ENTRY) ?? { count: 0 };
  const hash = createHash('sha256');
  const changed = new Error(
    `it was interrupted after ${done.count} rows, which have changed since, so it can't go on exactly. Remove the source and its stream, and add them again`,
  );
  let count = 0;
  for await (const page of rows.all()) {
    for (const { json } of page) {
      hash.update(json);
      if (++count === done.count && hash.copy().digest('hex') !== done.hash) throw changed;
    }
    if (count <= done.count) continue;
    const fresh = page.slice(Math.max(0, page.length - (count - done.count)));
    checkpoint.set(ENTRY, { count, hash: hash.copy().digest('hex') } satisfies Prefix);
    yield await sourceBatchOf(fresh, reading, (_, index) => `row ${count - fresh.length + index + 1}`);
  }
  if (count < done.count) throw changed;
}

/** Polls for rows with a higher value in the followed column, and for rows that turn up late below it. */
async function* follow(
  rows: PostgresRelation,
  { name, pollMs, limits }: { name: string; pollMs: number; limits: SpanLimits },
  { checkpoint, reading, stop }: FeedContext,
): AsyncGenerator<SourceBatch> {
  const column = await rows.column(name);
  const mark = checkpoint.take<HighestRead>(ENTRY) ?? { ties: [] };
  const spans = new ValueSpans(checkpoint, mark.value, column.isInteger, limits);
  const lateRows = new LateRows(rows, column, spans);
  const cautions = (await rows.hasNulls(column)) ? [`the rows whose ${name} is null are not read`] : [];
  const bring = async (fresh: readonly OrderedRow[]): Promise<SourceBatch> => {
    spans.save();
    return { ...(await sourceBatchOf(fresh, reading, ({ value }) => `${name} = ${value}`)), cautions };
  };
  if (mark.value !== undefined && spans.all.length === 0) await lateRows.adopt(mark.value);
  await lateRows.requireNoneLost();
  for (; ; await sleepOrThrow(pollMs, stop)) {
    const { highest, writers } = await rows.frontier(column);
    while (!(await rows.outwait(writers, WRITERS_PATIENCE_MS)))
      yield { cautions: [...cautions, 'it waits for a transaction that writes to the table to end'] };
    if (highest !== undefined)
      for await (const fresh of readNewRows(rows.ordered(column, mark.value, '<=', highest), column, mark, spans)) {
        checkpoint.set(ENTRY, mark);
        spans.trim();
        yield await bring(fresh);
      }
    for await (const late of lateRows.search()) yield await bring(late);
    spans.trim();
    spans.save();
    const { value } = mark;
    const hasFallen =
      highest !== undefined && value !== undefined && highest !== value && !(await rows.reaches(column, value));
    const fall = `${name} has fallen from ${value} to ${highest}, and a value that was read is not read again. To read them all, remove the source and add it again`;
    yield { cautions: hasFallen ? [...cautions, fall] : cautions };
    // The finding is committed first, so that the source stays stalled when it is opened again.
    await lateRows.requireNoneLost();
  }
}

export async function* feedFromPostgres(
  source: PostgresSource,
  context: FeedContext,
  limits = SPAN_LIMITS,
): AsyncGenerator<SourceBatch> {
  const client = await connectTo(source, context.reach);
  const listener = addAbortListener(context.stop, () => void client.end());
  try {
    const rows = await PostgresRelation.of(client, source);
    yield* source.follow === undefined
      ? readOnce(rows, context)
      : follow(rows, { name: source.follow, pollMs: source.pollSeconds * 1000, limits }, context);
  } finally {
    listener[Symbol.dispose]();
    void client.end();
  }
}

export const postgresSource: SourceType<PostgresSource> = {
  feed: (source, context) => feedFromPostgres(source, context),
  settings: ({ end }) => ({ read: { format: 'json' }, end }),
  hosts: ({ url }) => [['url', parseDatabaseUrl(url).host]],
  origin: ({ url, table, query, follow }) => ({ database: parseDatabaseUrl(url).database, table, query, follow }),
  withoutSecrets: (source) => ({ ...source, url: withoutPassword(source.url), password: undefined }),
};
