import { IntList } from '#batch';

/** More pairs than this would cost more memory than they save time, and hold up all queries while they are listed. */
const PAIRS_MAX = 2_000_000;

function isAscending(rows: Int32Array): boolean {
  for (let i = 1; i < rows.length; i++) if (rows[i] <= rows[i - 1]) return false;
  return true;
}

/** Collects the pairs of a query and a row that match in one batch, in any order. */
export class Matches {
  readonly #counts: Int32Array;
  readonly #found = new IntList();
  readonly #queries = new IntList();
  readonly #rows = new IntList();

  constructor(queries: number) {
    this.#counts = new Int32Array(queries);
  }

  get isFull(): boolean {
    return this.#rows.length > PAIRS_MAX;
  }

  add(query: number, row: number): void {
    if (this.#counts[query]++ === 0) this.#found.push(query);
    this.#queries.push(query);
    this.#rows.push(row);
  }

  /** Gives each query its rows, ascending and each once, and starts afresh. */
  drain(give: (query: number, rows: Int32Array) => void): void {
    const counts = this.#counts;
    const found = this.#found.view();
    const queries = this.#queries.view();
    const rows = this.#rows.view();
    let end = 0;
    for (let i = 0; i < found.length; i++) counts[found[i]] = end += counts[found[i]];
    const grouped = new Int32Array(end);
    for (let pair = end - 1; pair >= 0; pair--) grouped[--counts[queries[pair]]] = rows[pair];
    for (let i = 0; i < found.length; i++) {
      const own = grouped.subarray(counts[found[i]], i + 1 < found.length ? counts[found[i + 1]] : end);
      counts[found[i]] = 0;
      give(found[i], isAscending(own) ? own : own.sort().filter((row, at) => row !== own[at - 1]));
    }
    this.#found.length = this.#queries.length = this.#rows.length = 0;
  }
}
