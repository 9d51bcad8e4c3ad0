import type { Batch } from '#batch';
import { keepsItems } from '../stages/descend.js';
import { groupBy } from '../core/group-by.js';
import { LeadingSteps } from '../core/leading-steps.js';
import { NO_ROW_NUMBERS, selectAll } from '../core/operator.js';
import type { IndexEntry } from './index-entry.js';
import { Matcher, type KeyedTerm, type NumberedTest } from './matcher.js';
import { Matches } from './matches.js';
import type { RowRanges, Dimension } from './dimensions.js';

/** A computed dimension is worked out for every row, which pays only if several queries use it. */
const COMPUTED = { usersMin: 4, dimensionsMax: 16 };
/** If a term keeps a larger share of the rows than this, its query is as quick without the index. */
const SHARE_MAX = 0.25;
const VISITS_PER_LOOK_UP = 8;

/** Chooses the dimensions that are worth reading, each with the numbers of the queries that test it. */
function chooseDimensions(entries: readonly IndexEntry[]): [Dimension, number[]][] {
  const users = new Map<Dimension, number[]>();
  entries.forEach(({ terms }, query) => {
    for (const term of terms) {
      for (const { dimension } of term) {
        const own = users.get(dimension);
        if (!own) users.set(dimension, [query]);
        else if (own[own.length - 1] !== query) own.push(query);
      }
    }
  });
  const computed = [...users].filter(([{ isCheap }, own]) => !isCheap && own.length >= COMPUTED.usersMin);
  return [
    ...[...users].filter(([{ isCheap }]) => isCheap),
    ...computed.sort(([, a], [, b]) => b.length - a.length).slice(0, COMPUTED.dimensionsMax),
  ];
}

interface RatedTerm extends KeyedTerm {
  readonly tests: (NumberedTest & { readonly share: number; readonly isCheap: boolean })[];
}

/** Ranks a term's tests. Selective tests on columns come first, so that few rows need a computed dimension. */
function rankOf({ share, isCheap }: RatedTerm['tests'][number]): number {
  return isCheap && share <= SHARE_MAX ? share - 1 : share;
}

/** Each key costs a look-up for every row. A key that saves fewer visits than that gives its terms to other keys. */
function dropPoorKeys(terms: readonly RatedTerm[]): void {
  const byKey = groupBy(terms, ({ tests }) => tests[0].dimension);
  for (const [key, own] of [...byKey].sort(([, a], [, b]) => a.length - b.length)) {
    const others = own.map(({ tests }) =>
      tests.findIndex(
        ({ dimension, isCheap }) => dimension !== key && byKey.has(dimension) && (isCheap || !tests[0].isCheap),
      ),
    );
    const saved = own.reduce((sum, { tests }, i) => sum + (tests[others[i]]?.share ?? Infinity) - tests[0].share, 0);
    if (saved > VISITS_PER_LOOK_UP) continue;
    byKey.delete(key);
    own.forEach((term, i) => {
      term.tests.unshift(...term.tests.splice(others[i], 1));
      byKey.get(term.tests[0].dimension)?.push(term);
    });
  }
}

/** Routes batches to a fixed list of queries, by keys that it chooses on its first batch. */
export class Router {
  readonly #dimensions: readonly (readonly [dimension: Dimension, users: readonly number[]])[];
  readonly #bySteps: ReadonlyMap<string, number[]>;
  readonly #ofEveryBatch: readonly number[];
  /** The queries that get all rows. */
  readonly #unindexed: number[] = [];
  readonly #matches: Matches;
  #matcher: Matcher | undefined;

  constructor(private readonly entries: readonly IndexEntry[]) {
    this.#dimensions = chooseDimensions(entries);
    this.#matches = new Matches(entries.length);
    this.#bySteps = groupBy(entries.keys(), (query) => entries[query].stepsKey);
    this.#ofEveryBatch = [...entries.keys()].filter((query) => entries[query].needsEveryBatch);
  }

  /**
   * Gives each query its rows, and returns how many pairs of a term and a row it has looked at. A later call of `give`
   * for a query replaces an earlier one.
   */
  route(batch: Batch, give: (query: number, rows: Int32Array) => void): number {
    const matches = this.#matches;
    const all = selectAll(batch).rows;
    const ranges = this.#dimensions.map(([dimension], number) =>
      dimension.read(batch, this.#matcher?.isKey(number) ?? true),
    );
    const visits = (this.#matcher ??= this.#chooseKeys()).match(ranges, matches);
    this.#addFaulty(ranges);
    const everyone = matches.isFull ? [...this.entries.keys()] : [];
    for (const query of this.#ofEveryBatch) give(query, NO_ROW_NUMBERS);
    matches.drain(give);
    for (const group of [everyone, this.#unindexed, ...this.#irregularIn(batch)])
      for (const query of group) give(query, all);
    return visits + this.#unindexed.length * batch.length;
  }

  #addFaulty(ranges: readonly RowRanges[]): void {
    ranges.forEach(({ faulty }, dimension) => {
      for (const row of faulty)
        if (!this.#matches.isFull) for (const query of this.#dimensions[dimension][1]) this.#matches.add(query, row);
    });
  }

  #irregularIn(batch: Batch): number[][] {
    const leading = new LeadingSteps();
    return [...this.#bySteps.values()].filter(([query]) => !keepsItems(this.entries[query].steps, batch, leading));
  }

  #chooseKeys(): Matcher {
    const numbers = new Map(this.#dimensions.map(([dimension], number) => [dimension, number]));
    const keyed: RatedTerm[] = [];
    this.entries.forEach(({ terms }, query) => {
      const before = keyed.length;
      for (const term of terms) {
        const tests = term
          .filter(({ dimension }) => numbers.has(dimension))
          .map(({ dimension, intervals }) => ({
            dimension: numbers.get(dimension) as number,
            intervals,
            share: dimension.sample.shareIn(intervals),
            isCheap: dimension.isCheap,
          }));
        if (tests.reduce((product, { share }) => product * share, 1) > SHARE_MAX) {
          keyed.length = before;
          return void this.#unindexed.push(query);
        }
        keyed.push({ query, tests: tests.sort((a, b) => rankOf(a) - rankOf(b)) });
      }
    });
    dropPoorKeys(keyed);
    return new Matcher(keyed);
  }
}
