import { groupBy } from '../group-by.js';
import type { Interval } from '../interval.js';
import { IntervalTable } from './interval-table.js';
import type { Matches } from './matches.js';
import type { Readings } from './subjects.js';

/** Subjects go by their numbers. */
export interface NumberedTest {
  readonly subject: number;
  readonly intervals: readonly Interval[];
}

export interface KeyedTerm {
  readonly query: number;
  /** The first is the key by which the term is found. */
  readonly tests: readonly NumberedTest[];
}

/** The terms that are found by one subject. */
interface Key {
  readonly subject: number;
  readonly terms: readonly number[];
  readonly table: IntervalTable;
  readonly termOfInterval: Int32Array;
}

function keyOf(subject: number, own: readonly number[], terms: readonly KeyedTerm[]): Key {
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
  return { subject, terms: own, table, termOfInterval: Int32Array.from(termOfInterval) };
}

/** Looks each row up by its terms' keys, and tries the other tests only on the terms that it finds. */
export class Matcher {
  readonly #keys: readonly Key[];
  readonly #queries: Int32Array;
  /** By term, where its tests start in the next three. Each test is one interval around all of its own. */
  readonly #starts: Int32Array;
  readonly #subjects: Int32Array;
  readonly #leasts: Float64Array;
  readonly #mosts: Float64Array;

  constructor(terms: readonly KeyedTerm[]) {
    const starts: number[] = [0];
    const subjects: number[] = [];
    const leasts: number[] = [];
    const mosts: number[] = [];
    for (const { tests } of terms) {
      for (const { subject, intervals } of tests) {
        subjects.push(subject);
        leasts.push(intervals.reduce((least, interval) => Math.min(least, interval[0]), Infinity));
        mosts.push(intervals.reduce((most, interval) => Math.max(most, interval[1]), -Infinity));
      }
      starts.push(subjects.length);
    }
    const bySubject = groupBy(terms.keys(), (term) => terms[term].tests[0].subject);
    this.#keys = [...bySubject].map(([subject, own]) => keyOf(subject, own, terms));
    this.#queries = Int32Array.from(terms, ({ query }) => query);
    this.#starts = Int32Array.from(starts);
    this.#subjects = Int32Array.from(subjects);
    this.#leasts = Float64Array.from(leasts);
    this.#mosts = Float64Array.from(mosts);
  }

  isKey(subject: number): boolean {
    return this.#keys.some((key) => key.subject === subject);
  }

  /** `readings` are by subject. Returns how many terms it has looked at. */
  match(readings: readonly Readings[], matches: Matches): number {
    return this.#keys.reduce((visits, key) => visits + this.#lookUp(key, readings, matches), 0);
  }

  #lookUp({ subject, terms, table, termOfInterval }: Key, readings: readonly Readings[], matches: Matches): number {
    const { leasts, mosts } = readings[subject];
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
          if (this.#holds(term, 1, row, readings)) matches.add(this.#queries[term], row);
        }
      } else if (!Number.isNaN(value)) {
        visits += terms.length;
        for (const term of terms) if (this.#holds(term, 0, row, readings)) matches.add(this.#queries[term], row);
      }
    }
    return visits;
  }

  #holds(term: number, skipped: number, row: number, readings: readonly Readings[]): boolean {
    for (let test = this.#starts[term] + skipped; test < this.#starts[term + 1]; test++) {
      const { leasts, mosts, prepare } = readings[this.#subjects[test]];
      prepare?.(row);
      if (!(mosts[row] >= this.#leasts[test] && leasts[row] <= this.#mosts[test])) return false;
    }
    return true;
  }
}
