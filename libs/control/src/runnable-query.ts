import type { Query } from '#plan';
import type { DatasetLocation } from './datasets.js';
import type { StreamInfo } from './streams.js';

/** A query's text, or the subscription that has it. */
export type QueryChoice = { readonly query: string } | { readonly subscription: string };

/** All that it takes to run a query outside a pipeline. */
export interface RunnableQuery {
  readonly query: Query;
  /** The stream of each of the query's scans. */
  readonly streams: readonly StreamInfo[];
  readonly datasets: readonly DatasetLocation[];
  /** The hashes of the query's plugins. */
  readonly plugins: readonly string[];
}
