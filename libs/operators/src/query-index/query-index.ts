import type { Batch } from '#batch';
import type { Query } from '#plan';
import type { Datasets } from '../datasets/datasets.js';
import { NO_ROW_NUMBERS, selectAll } from '../core/operator.js';
import { entryOf, type IndexEntry } from './index-entry.js';
import { Router } from './router.js';
import { Dimensions } from './dimensions.js';

/** With fewer queries than this, running them all is as quick as an index. */
const QUERIES_MIN = 8;
/**
 * Costs, counted in visits of a term. The router is rebuilt once it and the newcomers have cost many times what
 * rebuilding does.
 */
const VISITS = { toRebuildQuery: 50_000, toRunNewcomer: 10_000, toRunNewcomerOnRow: 10 };

/**
 * Finds the queries that a batch's items may pass, at a cost that follows the matches. It may give a query too many
 * rows, since each still runs its own filter.
 */
export class QueryIndex<Owner> {
  readonly #queries = new Map<Owner, Query>();
  readonly #entries = new Map<Owner, IndexEntry>();
  /** The queries added since the router was built. They get all rows, so that adding one holds nobody up. */
  readonly #newcomers = new Set<Owner>();
  #dimensions: Dimensions;
  #removals = 0;
  #router: Router | undefined;
  /** The owner of each query, by the query's number in the router. */
  #owners: Owner[] = [];
  #visits = 0;

  constructor(readonly datasets: Datasets) {
    this.#dimensions = new Dimensions(datasets);
  }

  get size(): number {
    return this.#queries.size;
  }

  get owners(): Iterable<Owner> {
    return this.#queries.keys();
  }

  has(owner: Owner): boolean {
    return this.#queries.has(owner);
  }

  add(owner: Owner, query: Query): void {
    this.#queries.set(owner, query);
    this.#entries.set(owner, entryOf(query, this.#dimensions));
    this.#newcomers.add(owner);
  }

  delete(owner: Owner): void {
    for (const collection of [this.#queries, this.#entries, this.#newcomers]) collection.delete(owner);
    this.#removals++;
  }

  /** The rows for each query that has to get the batch. */
  route(batch: Batch): Map<Owner, Int32Array> {
    const routes = new Map<Owner, Int32Array>();
    if (batch.length === 0) return routes;
    this.#visits += this.#newcomers.size * (VISITS.toRunNewcomer + VISITS.toRunNewcomerOnRow * batch.length);
    const hasPaidOff = this.#queries.size >= QUERIES_MIN && this.#visits > VISITS.toRebuildQuery * this.#owners.length;
    // The router goes on matching for the queries that have gone.
    const isStale = this.#router !== undefined && this.#removals > this.#queries.size;
    if (hasPaidOff || isStale) {
      // A query learns from its first batch what its leading steps mean.
      for (const owner of this.#newcomers)
        if (this.#entries.get(owner)?.steps.length) routes.set(owner, NO_ROW_NUMBERS);
      this.#rebuild();
    }
    const owners = this.#owners;
    const isWhole = this.#removals === 0;
    const give = (query: number, rows: Int32Array): void => {
      if (isWhole || this.#entries.has(owners[query])) routes.set(owners[query], rows);
    };
    this.#visits += this.#router?.route(batch, give) ?? 0;
    for (const owner of this.#newcomers) routes.set(owner, selectAll(batch).rows);
    return routes;
  }

  #rebuild(): void {
    // Dimensions keep the texts of queries that have gone, so they are made anew after many removals.
    if (this.#removals > this.#queries.size) {
      this.#dimensions = new Dimensions(this.datasets);
      this.#removals = 0;
      for (const [owner, query] of this.#queries) this.#entries.set(owner, entryOf(query, this.#dimensions));
    }
    this.#owners = [...this.#entries.keys()];
    this.#router = new Router([...this.#entries.values()]);
    this.#newcomers.clear();
    this.#visits = 0;
  }
}
