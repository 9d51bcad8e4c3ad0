/** With both ends inside. */
export type Interval = readonly [least: number, most: number];

/** An interval is listed in each bucket that it overlaps. Buckets are joined until that is this often, on average. */
const LISTINGS_PER_INTERVAL = 16;

/** How many of the sorted values are at most this one. */
export function countUpTo(sorted: Float64Array, value: number): number {
  let low = 0;
  // Without branches, which the processor would guess wrong at every other step.
  for (let size = sorted.length; size > 1; size -= size >> 1)
    low += +(sorted[low + (size >> 1)] <= value) * (size >> 1);
  return sorted.length > 0 && sorted[low] <= value ? low + 1 : low;
}

/** Finds the intervals that may hold a value, among few that don't. */
export class IntervalTable {
  /** The intervals' numbers, bucket after bucket. */
  readonly listed: Int32Array;
  /** Where each bucket starts in that list, and the last one ends. */
  readonly starts: Int32Array;
  readonly #cuts: Float64Array;

  constructor(
    readonly leasts: Float64Array,
    readonly mosts: Float64Array,
  ) {
    const { length } = leasts;
    const ends = new Float64Array(2 * length);
    ends.set(leasts);
    ends.set(mosts, length);
    ends.sort();
    const [firsts, lasts] = [new Int32Array(length), new Int32Array(length)];
    let span = 0;
    for (let i = 0; i < length; i++) {
      firsts[i] = countUpTo(ends, leasts[i]);
      lasts[i] = countUpTo(ends, mosts[i]);
      span += Math.max(0, lasts[i] - firsts[i]);
    }
    const shift = Math.max(0, Math.ceil(Math.log2(span / length / LISTINGS_PER_INTERVAL)));
    this.#cuts = new Float64Array(ends.length >> shift).map((_, cut) => ends[((cut + 1) << shift) - 1]);
    const starts = new Int32Array(this.#cuts.length + 2);
    for (let i = 0; i < length; i++) for (let at = firsts[i] >> shift; at <= lasts[i] >> shift; at++) starts[at]++;
    for (let at = 1; at < starts.length; at++) starts[at] += starts[at - 1];
    const listed = new Int32Array(starts[starts.length - 1]);
    for (let i = 0; i < length; i++)
      for (let at = firsts[i] >> shift; at <= lasts[i] >> shift; at++) listed[--starts[at]] = i;
    [this.listed, this.starts] = [listed, starts];
  }

  bucketOf(value: number): number {
    return countUpTo(this.#cuts, value);
  }
}
