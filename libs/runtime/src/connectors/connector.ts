import type { Wanted } from '#formats';
import type { Log } from '#log';
import type { CheckpointAccess } from '../checkpoint/checkpoint.js';

/** The pauses between a connector's attempts. They are long, since each attempt calls someone else's server. */
export const CONNECTOR_BACK_OFF = { firstMs: 500, mostMs: 30_000 };

/** What a pipeline provides to each of its connectors. */
export interface ConnectorContext {
  readonly checkpoint: CheckpointAccess;
  readonly log: Pick<Log, 'read' | 'end'>;
  /** The fields of the stream that the pipeline's live queries read. Undefined if there are no such queries. */
  wanted(): Wanted | undefined;
  /** Reports how long the connector has computed without yielding to the thread's other work. */
  noteWork(ms: number): void;
}

/** A source or a set of deliveries. After a failure it must be reopened: its memory may be ahead of its checkpoint. */
export interface Connector<Spec = unknown> {
  /** Returns what has changed since the last call, as of the connector's last commit. */
  takeReport(): unknown;
  /** Runs until the connector ends or is stopped. It calls `onWorking` whenever it has made progress. */
  run(stop: AbortSignal, onWorking: () => void): Promise<void>;
  /** Applies a change of the spec within the same generation. */
  follow?(spec: Spec): void;
}

/** A connector that a pipeline is to run. */
export interface ConnectorAssignment<Spec = unknown> {
  /** The connector's id, which is also the name of its checkpoint. */
  readonly id: string;
  readonly generation: number;
  readonly spec: Spec;
  /**
   * All the connector's effects are in the pipeline's transactions, so it may go on as soon as a step has taken its
   * commit. A connector that calls webhooks or sends mail must wait until the commit is stored.
   */
  readonly isTransactional: boolean;
}

export type OpenConnector<Spec = unknown> = (spec: Spec, context: ConnectorContext) => Connector<Spec>;
