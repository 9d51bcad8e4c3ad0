import { Structure, type Batch, type Field } from '#batch';
import { INDEXED_ROWS_MAX, lowerBound, type PositionIndex } from '#sky';
import type { Interval } from '../core/interval.js';
import type { QueryProblem } from '../core/problems.js';

export const CATALOG_ROWS_MAX = INDEXED_ROWS_MAX;

export interface CatalogIndex {
  /** The rows, grouped by radius. `ofRows` has the range that each term of the radius has in the group. */
  readonly groups: readonly { readonly positions: PositionIndex; readonly ofRows: readonly Interval[] }[];
  /** The problems with the rows that were left out of the index. */
  readonly problems: readonly QueryProblem[];
}

export interface KeyIndex {
  /** The row or rows that have each key. */
  readonly rows: ReadonlyMap<number | string, number | readonly number[]>;
  readonly problems: readonly QueryProblem[];
}

/** A table in memory. Its rows stay in their own bytes, as those of streams do. */
export class Catalog {
  readonly batches: Batch[] = [];
  readonly #ends: number[] = [];
  readonly #structure = new Structure();
  readonly #indexes = new Map<string, WeakRef<Promise<CatalogIndex | KeyIndex>>>();

  get length(): number {
    return this.#ends.at(-1) ?? 0;
  }

  /** The paths that its rows have. */
  get fields(): readonly Field[] {
    return this.#structure.items;
  }

  /** Adds rows. All rows must be added before the catalogue is used. */
  add(batch: Batch): void {
    if (batch.length === 0) return;
    this.#ends.push(this.length + batch.length);
    this.batches.push(batch);
    this.#structure.observe(batch);
  }

  find(row: number): { batch: Batch; row: number } {
    const index = lowerBound(this.#ends, row + 1);
    return { batch: this.batches[index], row: row - this.#ends[index] + this.batches[index].length };
  }

  /** Returns the index with this key. It is made once for all queries, and kept while one holds this promise. */
  index(key: string, make: () => Promise<CatalogIndex | KeyIndex>): Promise<CatalogIndex | KeyIndex> {
    for (const [other, held] of this.#indexes) if (!held.deref()) this.#indexes.delete(other);
    const index = this.#indexes.get(key)?.deref() ?? make();
    this.#indexes.set(key, new WeakRef(index));
    return index;
  }
}
