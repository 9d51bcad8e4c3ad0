import { Refusal, type StreamInfo } from '#control';
import type { LogReader } from '#log';
import { DEFAULT_ROOT, ITEM, PLAN_VERSION, QueryError, type Expr, type Query } from '#plan';
import { compileItemPath } from '#query';
import { itemsIn, readRange, storedRangesOf, type ItemRange, type StoredBatch } from '../stored-items.js';
import type { WhyRequest } from '../schemas/evidence-schemas.js';
import { EVIDENCE_LIMITS } from '../limits/evidence-limits.js';
import { createRunner, evaluate, type QueryContext } from './query-context.js';

/** The search goes backwards in ranges that grow from this size, since the wanted item is mostly a recent one. */
const FIRST_RANGE_ITEMS = 256;

/** A stored item, as a batch of one. */
interface FoundItem extends StoredBatch {
  readonly partition: number;
}

/** Builds the query that returns the items which meet a condition, or all items if there is none. */
export function selectionOf(stream: string, predicate?: Expr): Query {
  const scan = { kind: 'scan', stream } as const;
  const input = predicate ? ({ kind: 'filter', input: scan, predicate } as const) : scan;
  return { version: PLAN_VERSION, root: DEFAULT_ROOT, plan: { kind: 'construct', input, result: ITEM } };
}

function compileWhere(text: string): Expr {
  try {
    return compileItemPath(text);
  } catch (error) {
    throw error instanceof QueryError ? new Refusal(400, error.message, { ...error.place, member: 'where' }) : error;
  }
}

async function itemAt(log: LogReader, range: ItemRange, item: number, stream: string): Promise<FoundItem> {
  if (item > range.start && item <= range.end)
    for await (const stored of readRange(log, { ...range, start: item - 1, end: item }))
      return { ...stored, partition: range.partition };
  throw new Refusal(
    item > range.end ? 404 : 410,
    `The stream "${stream}" has no item ${item}. ${range.end > range.start ? `Its items ${range.start + 1} to ${range.end} are stored.` : 'It has none stored.'}`,
  );
}

async function lastMatchIn(context: QueryContext, range: ItemRange, selection: Query): Promise<FoundItem | undefined> {
  const runner = createRunner(selection, context);
  const matches = async ({ batch }: StoredBatch): Promise<boolean> =>
    (await evaluate(() => runner.push(batch))).length > 0;
  let last: StoredBatch | undefined;
  for await (const stored of readRange(context.log, range)) if (await matches(stored)) last = stored;
  for (let row = (last?.batch.length ?? 0) - 1; last && row >= 0; row--) {
    const item = { batch: last.batch.slice(row, row + 1), first: last.first + row, partition: range.partition };
    if (await matches(item)) return item;
  }
  return undefined;
}

async function newestMatch(
  context: QueryContext,
  ranges: readonly ItemRange[],
  selection: Query,
): Promise<FoundItem | undefined> {
  const depth = Math.ceil(EVIDENCE_LIMITS.items / ranges.length);
  let far = FIRST_RANGE_ITEMS;
  for (let near = 0; near < depth; far = Math.min(depth, 4 * far)) {
    for (const range of ranges) {
      const part = { ...range, start: Math.max(range.start, range.end - far), end: range.end - near };
      const found = await lastMatchIn(context, part, selection);
      if (found) return found;
    }
    near = far;
  }
  return undefined;
}

/** Finds the item at the request's position, or else the newest that meets its condition, or else the newest. */
export async function findItem(
  context: QueryContext,
  stream: StreamInfo,
  { item, where, partition }: WhyRequest,
): Promise<FoundItem> {
  const { log } = context;
  const { name, partitions } = stream;
  if (item !== undefined && where !== undefined) throw new Refusal(400, 'Give either "item" or "where".');
  if (partition === undefined ? item !== undefined && partitions > 1 : partition >= partitions)
    throw new Refusal(400, `"partition": give one from 0 to ${partitions - 1}; each counts its own items.`);
  const ranges = (await storedRangesOf(log, stream)).filter(
    (range) => partition === undefined || range.partition === partition,
  );
  if (item !== undefined) return itemAt(log, ranges[0], item, name);
  const selection = selectionOf(name, where === undefined ? undefined : compileWhere(where));
  const found = await newestMatch(context, ranges, selection);
  if (found) return found;
  const searched = Math.min(EVIDENCE_LIMITS.items, itemsIn(ranges));
  throw new Refusal(
    404,
    searched > 0
      ? `None of the newest ${searched} items of "${name}" meets "where".`
      : `The stream "${name}" has no stored items.`,
  );
}
