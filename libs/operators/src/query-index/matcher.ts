import { groupBy } from '../core/group-by.js';
import type { Interval } from '../core/interval.js';
import { IntervalTable } from './interval-table.js';
import type { Matches } from './matches.js';
import type { RowRanges } from './dimensions.js';

/** A RangeTest that has its dimension's number in the router. */
export interface NumberedTest {
  readonly dimension: number;
  readonly intervals: readonly Interval[];
}

export interface KeyedTerm {
  readonly query: number;
  /** The term's tests. The first is its key, by which it is looked up. */
  readonly tests: readonly NumberedTest[];
}

/** The terms whose key is one dimension, with the table in which they are looked up. */
interface KeyTable {
  readonly dimension: number;
  readonly terms: readonly number[];
  readonly table: IntervalTable;
  readonly termOfInterval: Int32Array;
}

function keyOf(dimension: number, own: readonly number[], terms: readonly KeyedTerm[]): KeyTable {
  const leasts: number[] = [];
  const mosts: number[] = [];
  const termOfInterval: number[] = [];
  for (const term of own) {
    for (const [least, most] of terms[term].tests[0].intervals) {
      leasts.push(least);
      mosts.push(most);
      termOfInterval.push(term);
    }
  }
  const table = new IntervalTable(Float64Array.from(leasts), Float64Array.from(mosts));
  return { dimension, terms: own, table, termOfInterval: Int32Array.from(termOfInterval) };
}

/** Looks each row up by its terms' keys, and tries the other tests only on the terms that it finds. */
export class Matcher {
  readonly #keys: readonly KeyTable[];
  readonly #queries: Int32Array;
  /** Where each term's tests start in the next three arrays. There a test is one interval around all of its own. */
  readonly #starts: Int32Array;
  readonly #dimensions: Int32Array;
  readonly #leasts: Float64Array;
  readonly #mosts: Float64Array;

  constructor(terms: readonly KeyedTerm[]) {
    const starts: number[] = [0];
    const dimensions: number[] = [];
    const leasts: number[] = [];
    const mosts: number[] = [];
    for (const { tests } of terms) {
      for (const { dimension, intervals } of tests) {
        dimensions.push(dimension);
        leasts.push(intervals.reduce((least, interval) => Math.min(least, interval[0]), Infinity));
        mosts.push(intervals.reduce((most, interval) => Math.max(most, interval[1]), -Infinity));
      }
      starts.push(dimensions.length);
    }
    const byDimension = groupBy(terms.keys(), (term) => terms[term].tests[0].dimension);
    this.#keys = [...byDimension].map(([dimension, own]) => keyOf(dimension, own, terms));
    this.#queries = Int32Array.from(terms, ({ query }) => query);
    this.#starts = Int32Array.from(starts);
    this.#dimensions = Int32Array.from(dimensions);
    this.#leasts = Float64Array.from(leasts);
    this.#mosts = Float64Array.from(mosts);
  }

  isKey(dimension: number): boolean {
    return this.#keys.some((key) => key.dimension === dimension);
  }

  /** Adds a batch's matches, given the `ranges` of each dimension. Returns how many terms it has looked at. */
  match(ranges: readonly RowRanges[], matches: Matches): number {
    return this.#keys.reduce((visits, key) => visits + this.#lookUp(key, ranges, matches), 0);
  }

  #lookUp(
    { dimension, terms, table, termOfInterval }: KeyTable,
    ranges: readonly RowRanges[],
    matches: Matches,
  ): number {
    const { leasts, mosts } = ranges[dimension];
    const { listed, starts } = table;
    let visits = 0;
    for (let row = 0; row < leasts.length && !matches.isFull; row++) {
      const value = leasts[row];
      if (value === mosts[row]) {
        const bucket = table.bucketOf(value);
        const end = starts[bucket + 1];
        visits += end - starts[bucket];
        for (let at = starts[bucket]; at < end; at++) {
          const interval = listed[at];
          if (value < table.leasts[interval] || value > table.mosts[interval]) continue;
          const term = termOfInterval[interval];
          if (this.#holds(term, 1, row, ranges)) matches.add(this.#queries[term], row);
        }
      } else if (!Number.isNaN(value)) {
        visits += terms.length;
        for (const term of terms) if (this.#holds(term, 0, row, ranges)) matches.add(this.#queries[term], row);
      }
    }
    return visits;
  }

  #holds(term: number, skipped: number, row: number, ranges: readonly RowRanges[]): boolean {
    for (let test = this.#starts[term] + skipped; test < this.#starts[term + 1]; test++) {
      const { leasts, mosts, prepare } = ranges[this.#dimensions[test]];
      prepare?.(row);
      if (!(mosts[row] >= this.#leasts[test] && leasts[row] <= this.#mosts[test])) return false;
    }
    return true;
  }
}
