/** An interval is listed in each bucket that it overlaps. Buckets are merged until this is the average count. */
const LISTINGS_PER_INTERVAL = 16;

/** Counts the sorted values that are at most `value`. The count must be known to lie from `low` to `high`. */
export function countUpTo(sorted: Float64Array, value: number, low = 0, high = sorted.length): number {
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (sorted[middle] <= value) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Sorted values with an even grid over them, so that a binary search needs only a few steps. */
class Cuts {
  readonly #least: number;
  readonly #scale: number;
  /** For each cell of the grid, how many values lie in the cells before it. */
  readonly #before: Int32Array;

  constructor(readonly values: Float64Array) {
    this.#least = values.find(Number.isFinite) ?? 0;
    const scale = values.length / ((values.findLast(Number.isFinite) ?? 0) - this.#least);
    this.#scale = scale > 0 && scale < Infinity ? scale : 1;
    const before = (this.#before = new Int32Array(values.length + 2));
    for (const value of values) before[this.#cellOf(value) + 1]++;
    for (let cell = 1; cell < before.length; cell++) before[cell] += before[cell - 1];
  }

  countUpTo(value: number): number {
    const cell = this.#cellOf(value);
    return countUpTo(this.values, value, this.#before[cell], this.#before[cell + 1]);
  }

  #cellOf(value: number): number {
    return Math.max(0, Math.min(this.values.length, (value - this.#least) * this.#scale)) | 0;
  }
}

/** Sorts intervals into buckets. A value's bucket lists all intervals that hold it, and a few that don't. */
export class IntervalTable {
  /** The intervals' numbers, bucket after bucket. */
  readonly listed: Int32Array;
  /** Where each bucket starts in `listed`, and where the last one ends. */
  readonly starts: Int32Array;
  readonly #cuts: Cuts;

  constructor(
    readonly leasts: Float64Array,
    readonly mosts: Float64Array,
  ) {
    const { length } = leasts;
    const ends = new Float64Array(2 * length);
    ends.set(leasts);
    ends.set(mosts, length);
    const all = new Cuts(ends.sort());
    const firsts = new Int32Array(length);
    const lasts = new Int32Array(length);
    let span = 0;
    for (let i = 0; i < length; i++) {
      firsts[i] = all.countUpTo(leasts[i]);
      lasts[i] = all.countUpTo(mosts[i]);
      span += Math.max(0, lasts[i] - firsts[i]);
    }
    const shift = Math.max(0, Math.ceil(Math.log2(span / length / LISTINGS_PER_INTERVAL)));
    this.#cuts =
      shift === 0
        ? all
        : new Cuts(new Float64Array(ends.length >> shift).map((_, cut) => ends[((cut + 1) << shift) - 1]));
    const starts = new Int32Array(this.#cuts.values.length + 2);
    for (let i = 0; i < length; i++) for (let at = firsts[i] >> shift; at <= lasts[i] >> shift; at++) starts[at]++;
    for (let at = 1; at < starts.length; at++) starts[at] += starts[at - 1];
    const listed = new Int32Array(starts[starts.length - 1]);
    for (let i = 0; i < length; i++)
      for (let at = firsts[i] >> shift; at <= lasts[i] >> shift; at++) listed[--starts[at]] = i;
    this.listed = listed;
    this.starts = starts;
  }

  bucketOf(value: number): number {
    return this.#cuts.countUpTo(value);
  }
}
