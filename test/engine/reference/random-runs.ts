import fc from 'fast-check';
import type { Batch } from '#batch';
import type { LatePolicy, Query } from '#plan';
import { plan, read } from '../run-query.js';
import { printItems, type Fields, type ItemFormat } from './items.js';
import { randomItems } from './random-items.js';

export interface RandomInput {
  readonly items: readonly Fields[];
  readonly format: ItemFormat;
  /** The stream's lateness, in tenths of the time's unit. */
  readonly lateness?: number;
  readonly late?: LatePolicy;
  /** The sizes of the batches that the items are cut into, used cyclically. */
  readonly batchSizes: readonly number[];
}

export const randomInput: fc.Arbitrary<RandomInput> = fc.record({
  items: fc.oneof(
    { weight: 2, arbitrary: randomItems },
    randomItems.chain((items) => fc.shuffledSubarray(items, { minLength: items.length })),
  ),
  format: fc.constantFrom('xml', 'ndjson'),
  lateness: fc.constantFrom(undefined, undefined, undefined, 0, 1, 2, 7, 30),
  late: fc.constantFrom(undefined, undefined, 'drop'),
  batchSizes: fc.array(fc.integer({ min: 1, max: 12 }), { minLength: 1, maxLength: 4 }),
});

export function planFor(text: string, { lateness, late }: RandomInput): Query {
  return plan(text, lateness && lateness / 10, late);
}

export async function batchesOf({ items, format, batchSizes }: RandomInput): Promise<{ whole: Batch[]; cut: Batch[] }> {
  const whole = await read(printItems(items, format), format);
  const cut: Batch[] = [];
  for (const batch of whole) {
    for (let start = 0; start < batch.length; start += cut[cut.length - 1].length)
      cut.push(batch.slice(start, Math.min(batch.length, start + batchSizes[cut.length % batchSizes.length])));
  }
  return { whole, cut };
}
