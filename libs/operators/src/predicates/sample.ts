import { countUpTo, type Interval } from './interval-table.js';

const SAMPLE_ROWS = 256;
/** Once the sample is full. */
const ROWS_PER_BATCH = 16;

/** Some of a subject's latest values. */
export class Sample {
  readonly #leasts = new Float64Array(SAMPLE_ROWS);
  readonly #mosts = new Float64Array(SAMPLE_ROWS);
  #taken = 0;
  #sorted: { readonly points: Float64Array; readonly lists: number } | undefined;

  add(leasts: Float64Array, mosts: Float64Array): void {
    const count = Math.min(leasts.length, Math.max(ROWS_PER_BATCH, SAMPLE_ROWS - this.#taken));
    for (let i = 0; i < count; i++) {
      const row = Math.floor((i * leasts.length) / count);
      this.#leasts[this.#taken % SAMPLE_ROWS] = leasts[row];
      this.#mosts[this.#taken++ % SAMPLE_ROWS] = mosts[row];
    }
    this.#sorted = undefined;
  }

  /** About which share of the rows has a value in the intervals. A list counts as having one. */
  shareIn(intervals: readonly Interval[]): number {
    const size = Math.min(this.#taken, SAMPLE_ROWS);
    const leasts = this.#leasts.subarray(0, size);
    const { points, lists } = (this.#sorted ??= {
      points: leasts.filter((least, i) => least === this.#mosts[i]).sort(),
      lists: leasts.filter((least, i) => least < this.#mosts[i]).length,
    });
    let count = lists;
    for (const [least, most] of intervals) {
      const justBelow = least - Math.abs(least) * Number.EPSILON - Number.MIN_VALUE;
      count += Math.max(0, countUpTo(points, most) - countUpTo(points, justBelow));
    }
    // An interval that has met no value is not sure never to, least of all an open one.
    const prior = intervals.every(([least, most]) => Number.isFinite(most - least)) ? 0.25 : 0.5;
    return Math.min(1, (count + prior) / (size + 1));
  }
}
