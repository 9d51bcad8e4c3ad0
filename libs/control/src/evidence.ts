import type { Query } from '#plan';
import type { DatasetSource } from './datasets.js';
import type { StreamInfo } from './resources.js';

/** A query's text, or the subscription that has it. */
export type QueryChoice = { readonly query: string } | { readonly subscription: string };

/** All that it takes to run a query outside a pipeline. */
export interface Runnable {
  readonly query: Query;
  /** One for each of the query's scans. */
  readonly streams: readonly StreamInfo[];
  readonly datasets: readonly DatasetSource[];
  /** Their hashes. */
  readonly plugins: readonly string[];
}
