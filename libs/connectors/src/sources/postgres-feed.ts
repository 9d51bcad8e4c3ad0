import { createHash } from 'node:crypto';
import { addAbortListener } from 'node:events';
import type { PostgresSource } from '#control';
import { readMessages, type MessageSettings } from '#formats';
import { rest } from '../connector.js';
import { digestOf } from '../digest.js';
import type { FeedContext, Haul } from './feed.js';
import { connectTo } from './postgres-login.js';
import { Rows, type Row } from './postgres-rows.js';

const TIES_MAX = 200_000;
const WRITERS_PATIENCE_MS = 5000;
const ENTRY = 'place';

/** How many rows were read, and their hash. */
interface Prefix {
  readonly count: number;
  readonly hash?: string;
}

/** The highest value that was read, and the digests of the rows that have it, since more may come. */
interface Mark {
  value?: string;
  ties: string[];
}

async function haulOf<Own extends Row>(
  rows: readonly Own[],
  reading: MessageSettings,
  positionOf: (row: Own, index: number) => string,
): Promise<Haul> {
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

/** After a crash it reads the rows again, and goes on only if those that it has brought are still the first. */
async function* readOnce(rows: Rows, { checkpoint, reading }: FeedContext): AsyncGenerator<Haul> {
  const [done, hash] = [checkpoint.take<Prefix>(ENTRY) ?? { count: 0 }, createHash('sha256')];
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
    yield await haulOf(fresh, reading, (_, index) => `row ${count - fresh.length + index + 1}`);
  }
  if (count < done.count) throw changed;
}

async function* readNewRows(
  rows: Rows,
  { name, column }: { name: string; column: string },
  [mark, highest]: [Mark, string],
  { checkpoint, reading }: FeedContext,
): AsyncGenerator<Haul> {
  const known = new Map<string, number>();
  for (const digest of mark.ties) known.set(digest, (known.get(digest) ?? 0) + 1);
  let rank = '0';
  for await (const page of rows.between(column, mark.value, highest)) {
    const fresh = page.filter((row) => {
      const digest = digestOf(row.json);
      const copies = row.rank === '0' ? (known.get(digest) ?? 0) : 0;
      if (copies > 0) return void known.set(digest, copies - 1);
      if (row.rank !== rank) [rank, mark.value, mark.ties] = [row.rank, row.value, []];
      return mark.ties.push(digest);
    });
    if (mark.ties.length > TIES_MAX)
      throw new Error(`more than ${TIES_MAX} rows have ${name} = ${mark.value}. Follow a column that tells rows apart`);
    if (fresh.length === 0) continue;
    checkpoint.set(ENTRY, mark);
    yield await haulOf(fresh, reading, ({ value }) => `${name} = ${value}`);
  }
}

async function* follow(rows: Rows, name: string, pollMs: number, context: FeedContext): AsyncGenerator<Haul> {
  const { checkpoint, stop } = context;
  const [column, mark] = [await rows.column(name), checkpoint.take<Mark>(ENTRY) ?? { ties: [] }];
  const cautions = (await rows.hasNulls(column)) ? [`the rows whose ${name} is null are not read`] : [];
  for (; ; await rest(pollMs, stop)) {
    const { highest, writers } = await rows.frontier(column);
    while (!(await rows.outwait(writers, WRITERS_PATIENCE_MS, stop)))
      yield { cautions: [...cautions, 'it waits for a transaction that writes to the table to end'] };
    if (highest !== undefined)
      for await (const haul of readNewRows(rows, { name, column }, [mark, highest], context))
        yield { ...haul, cautions };
    const { value } = mark;
    const hasFallen =
      highest !== undefined && value !== undefined && highest !== value && !(await rows.reaches(column, value));
    const fall = `${name} has fallen from ${value} to ${highest}, and rows below ${value} are not read. To read them, remove the source and add it again`;
    yield { cautions: hasFallen ? [...cautions, fall] : cautions };
  }
}

export async function* feedFromPostgres(source: PostgresSource, context: FeedContext): AsyncGenerator<Haul> {
  const client = await connectTo(source, context.reach);
  const listener = addAbortListener(context.stop, () => void client.end());
  try {
    const rows = await Rows.of(client, source);
    yield* source.follow === undefined
      ? readOnce(rows, context)
      : follow(rows, source.follow, source.pollSeconds * 1000, context);
  } finally {
    listener[Symbol.dispose]();
    void client.end();
  }
}
