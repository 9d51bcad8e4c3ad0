import type { Shape } from '#batch';
import type { ExpectedColumn } from '#plan';
import { leavesOf } from './leaves.js';

/** The columns that the query names, with those that its results turn out to have. */
export class ColumnOrder {
  /** Each column's successor. The first follows `undefined`. */
  readonly #next: Map<string | undefined, string | undefined>;
  readonly #found = new Set<string>();
  /** The names of the results that have leaves. */
  readonly #parents = new Set<string>();

  constructor(private readonly expected: readonly ExpectedColumn[]) {
    const named = [...new Set(expected.map(({ path }) => path))];
    this.#next = new Map([undefined, ...named].map((path, i) => [path, named.at(i)]));
  }

  get foundCount(): number {
    return this.#found.size;
  }

  /** Puts each new path after the one that precedes it in its result, or else beside the expected column that it is under. */
  add(result: Shape): void {
    let previous: string | undefined;
    for (const path of leavesOf(result).keys()) {
      if (!this.#next.has(path)) {
        const parent = this.expected.find((column) => !column.isResult && path.startsWith(`${column.path}/`))?.path;
        const anchor = parent === undefined || previous?.startsWith(`${parent}/`) ? previous : parent;
        this.#next.set(path, this.#next.get(anchor)).set(anchor, path);
      }
      this.#found.add(path);
      this.#parents.add(result.label.name);
      previous = path;
    }
  }

  paths(): string[] {
    const replaced = new Set(this.expected.filter((column) => this.#isReplaced(column)).map(({ path }) => path));
    const paths: string[] = [];
    for (let path = this.#next.get(undefined); path !== undefined; path = this.#next.get(path)) paths.push(path);
    return paths.filter((path) => !replaced.has(path));
  }

  #isReplaced({ path, isResult }: ExpectedColumn): boolean {
    if (this.#found.has(path)) return false;
    return isResult ? this.#parents.has(path) : [...this.#found].some((other) => other.startsWith(`${path}/`));
  }
}
