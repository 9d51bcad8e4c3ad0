import type { Interval } from '../core/interval.js';
import { countUpTo } from './interval-table.js';

const SAMPLE_ROWS = 256;
/** How many rows each batch adds once the sample is full. */
const ROWS_PER_BATCH = 16;

interface Sorted {
  /** The sorted ends of the single values, and of the ranges that are open at one end. */
  readonly starts: Float64Array;
  readonly ends: Float64Array;
  /** How many other rows have several values. */
  readonly lists: number;
}

/** A sample of a dimension's latest values, by which the router estimates how selective a test is. */
export class ValueSample {
  readonly #leasts = new Float64Array(SAMPLE_ROWS);
  readonly #mosts = new Float64Array(SAMPLE_ROWS);
  #taken = 0;
  #sorted: Sorted | undefined;

  add(leasts: Float64Array, mosts: Float64Array): void {
    const count = Math.min(leasts.length, Math.max(ROWS_PER_BATCH, SAMPLE_ROWS - this.#taken));
    for (let i = 0; i < count; i++) {
      const row = Math.floor((i * leasts.length) / count);
      this.#leasts[this.#taken % SAMPLE_ROWS] = leasts[row];
      this.#mosts[this.#taken++ % SAMPLE_ROWS] = mosts[row];
    }
    this.#sorted = undefined;
  }

  /** Estimates the share of the rows that have a value in the intervals. A list counts as having one. */
  shareIn(intervals: readonly Interval[]): number {
    const size = Math.min(this.#taken, SAMPLE_ROWS);
    const { starts, ends, lists } = (this.#sorted ??= this.#sort(size));
    let count = lists;
    for (const [least, most] of intervals) {
      const justBelow = least - Math.abs(least) * Number.EPSILON - Number.MIN_VALUE;
      count += Math.max(0, countUpTo(starts, most) - countUpTo(ends, justBelow));
    }
    // An interval that no sampled value has hit may still be hit later, above all if it is open.
    const prior = intervals.every(([least, most]) => Number.isFinite(most - least)) ? 0.25 : 0.5;
    return Math.min(1, (count + prior) / (size + 1));
  }

  #sort(size: number): Sorted {
    const leasts = this.#leasts.subarray(0, size);
    const mosts = this.#mosts.subarray(0, size);
    const isSolid = (_: number, i: number): boolean =>
      leasts[i] === mosts[i] || leasts[i] === -Infinity || mosts[i] === Infinity;
    const lists = leasts.filter((least, i) => least < mosts[i] && !isSolid(least, i)).length;
    return { starts: leasts.filter(isSolid).sort(), ends: mosts.filter(isSolid).sort(), lists };
  }
}
