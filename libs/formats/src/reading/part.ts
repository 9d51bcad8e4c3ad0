import type { Batch, Field } from '#batch';
import { MEGABYTE } from '../limits.js';
import type { Document } from './parser.js';
import type { Wanted } from './wanted.js';

/** This size is large enough to spread the cost of a batch, and small enough to stay in the processor's cache. */
export const CHUNK_BYTES = 512 * 1024;
/** Each query pays a fixed cost for each batch, so items as large as alerts are gathered into larger batches. */
const LARGE_ITEMS = { count: 64, bytesMax: 3.5 * MEGABYTE };

/** Whether `count` items of `bytes` in all are enough for a batch or a document. */
export function isEnough(count: number, bytes: number, usualBytes = CHUNK_BYTES): boolean {
  return bytes >= usualBytes && (count >= LARGE_ITEMS.count || bytes >= LARGE_ITEMS.bytesMax);
}

/** What a reader yields for each page of its input: the items as a batch, and a way to store them. */
export interface ParsedPart {
  readonly batch: Batch;
  /** All paths that the items can have, if the reader may omit unwanted fields. One schema always gives one object. */
  readonly fields?: readonly Field[];
  /** The fields that the batch is sure to have. It is set together with `fields`; otherwise the batch has all. */
  readonly wanted?: Wanted;
  readonly schema?: readonly Field[];
  readonly notes: readonly string[];
  /** Returns the items, with all their fields, as documents of a size that suits a log record or a request. */
  documents(choice?: {
    readonly rows?: readonly number[];
    readonly itemsMax?: number;
  }): Iterable<Document & { readonly count: number }>;
}

/** Divides items into groups that each fill one document. */
export function* inGroups<Item>(
  items: readonly Item[],
  sizeOf: (item: Item) => number,
  itemsMax = Infinity,
): Generator<Item[]> {
  for (let next = 0; next < items.length;) {
    const start = next;
    for (let size = 0; next < items.length && next - start < itemsMax && !isEnough(next - start, size); next++)
      size += sizeOf(items[next]);
    yield items.slice(start, next);
  }
}
