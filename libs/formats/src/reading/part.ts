import type { Batch, Field } from '#batch';
import { MEGABYTE } from '../limits.js';
import type { Document } from './parser.js';
import type { Wanted } from './wanted.js';

/** Large enough to spread the cost of a batch, and small enough for a page to stay in the processor's cache. */
export const CHUNK_BYTES = 512 * 1024;
/** Each query pays for each batch that it gets items of, so items as large as alerts make larger batches. */
const LARGE_ITEMS = { count: 64, bytesMax: 3.5 * MEGABYTE };

/** Whether so many items of this size make a batch or a document. */
export function isEnough(count: number, bytes: number, usualBytes = CHUNK_BYTES): boolean {
  return bytes >= usualBytes && (count >= LARGE_ITEMS.count || bytes >= LARGE_ITEMS.bytesMax);
}

/** The items of one page. */
export interface Part {
  readonly batch: Batch;
  /**
   * From a reader that may leave out fields which aren't wanted: all the paths that these items can have. One schema
   * gives the same object each time.
   */
  readonly fields?: readonly Field[];
  /** Set with `fields`, to those that the batch is sure to have. Without it, the batch has all. */
  readonly wanted?: Wanted;
  readonly schema?: readonly Field[];
  readonly notes: readonly string[];
  /** The same items, whole, as documents of a size that suits a log record or a request. */
  documents(choice?: {
    readonly rows?: readonly number[];
    readonly itemsMax?: number;
  }): Iterable<Document & { readonly count: number }>;
}

/** The items for each document. */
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
