import { Refusal, type RunnableQuery } from '#control';
import type { Remote } from '#threads';
import type { BacktestAnswer, BacktestRequest, WhyAnswer, WhyRequest } from '../schemas/evidence-schemas.js';

export function outOfMemory(megabytes: number): Refusal {
  return new Refusal(
    422,
    `The query needs more than the ${megabytes} MB of memory that the gateway gives to one request. Run it on fewer items, or subscribe with "from": "start".`,
  );
}

/** A compiled query, with what a thread can't read from the log. */
export interface PackedQuery {
  readonly runnable: RunnableQuery;
  /** The packages of the query's plugins, as the metastore has them. */
  readonly packages: readonly string[];
}

/** Keeps what a backtest has found so far outside its thread, which is ended at the deadline. */
export interface BacktestProgress {
  /** Takes the answer as it would be if the backtest stopped now. Its `sample` has only the lines that are new. */
  update(answer: BacktestAnswer): void;
}

/** What evidence.worker.ts does for the gateway. */
export interface EvidenceWorker {
  backtest(packed: PackedQuery, request: BacktestRequest, progress: Remote<BacktestProgress>): Promise<BacktestAnswer>;
  why(packed: PackedQuery, request: WhyRequest): Promise<WhyAnswer>;
}
