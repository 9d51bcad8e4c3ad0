import { columnTypeOf, type Shape } from '#batch';
import type { ExpectedColumn } from '#plan';
import { columnsOf, type ShapeColumn } from './shape-columns.js';

/** Orders a table's columns: those that the query names, and those that its results turn out to have. */
export class ColumnOrder {
  /** A linked list that maps each column to the next. The first column follows `undefined`. */
  readonly #next: Map<string | undefined, string | undefined>;
  readonly #seen = new Set<string>();
  /** The paths at which some result has a value or a type. Any other path is dropped if it has columns below it. */
  readonly #found = new Set<string>();
  /** The names of the results that have leaves. */
  readonly #parents = new Set<string>();

  /** Live results can't wait to see whether an empty element ever has a value, so it becomes a column at once. */
  constructor(
    private readonly expected: readonly ExpectedColumn[],
    private readonly isLive: boolean,
  ) {
    const named = [...new Set(expected.map(({ path }) => path))];
    this.#next = new Map([undefined, ...named].map((path, i) => [path, named.at(i)]));
  }

  get foundCount(): number {
    return this.#seen.size;
  }

  /** Adds a result's columns. A new one follows its predecessor in the result, or the expected column above it. */
  add(result: Shape): void {
    let previous: string | undefined;
    for (const [path, column] of columnsOf(result)) {
      const isFound = column.leaves.length > 0 || column.blanks.some(columnTypeOf);
      if (!isFound && !this.#isPossible(column, result)) continue;
      if (!this.#next.has(path)) {
        const parent = this.expected.find((column) => !column.isResult && path.startsWith(`${column.path}/`))?.path;
        const anchor = parent === undefined || previous?.startsWith(`${parent}/`) ? previous : parent;
        this.#next.set(path, this.#next.get(anchor)).set(anchor, path);
      }
      this.#seen.add(path);
      if (isFound) this.#found.add(path);
      this.#parents.add(result.label.name);
      previous = path;
    }
  }

  paths(): string[] {
    const paths: string[] = [];
    for (let path = this.#next.get(undefined); path !== undefined; path = this.#next.get(path)) paths.push(path);
    const seen = paths.filter((path) => this.#seen.has(path));
    const replaced = new Set([
      ...seen.flatMap((path) => [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index))),
      ...this.expected.flatMap(({ path, isResult }) => (isResult && this.#parents.has(path) ? path : [])),
    ]);
    return paths.filter((path) => this.#found.has(path) || !replaced.has(path));
  }

  /** Whether a path at which a result has neither a value nor a type is a column all the same. */
  #isPossible({ blanks }: ShapeColumn, result: Shape): boolean {
    return blanks.some((blank) => blank !== result && (this.isLive || blank.label.placeholder || blank.label.array));
  }
}
