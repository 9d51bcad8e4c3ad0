import type { Wanted } from '#formats';
import type { Log } from '#log';
import type { CheckpointAccess } from '../checkpoint/checkpoint.js';

/** What a pipeline lends one of its inputs or outputs. */
export interface ConnectorContext {
  readonly checkpoint: CheckpointAccess;
  readonly log: Pick<Log, 'read' | 'end'>;
  /** The fields that the pipeline's live queries read of its stream; undefined if it has none. */
  wanted(): Wanted | undefined;
  /** Says for how long it has computed without letting the thread's other work in. */
  noteWork(ms: number): void;
}

/** A source, or deliveries. After a failure it is spent: its memory may be ahead of its checkpoint. */
export interface Connector<Spec = unknown> {
  /** What has changed since the last call, as of its last commit. */
  takeReport(): unknown;
  /** Runs until it has ended or is stopped. `onWorking` hears of each sign of health. */
  run(stop: AbortSignal, onWorking: () => void): Promise<void>;
  /** Takes up a change within its generation. */
  follow?(spec: Spec): void;
}

/** An input or an output that a pipeline is to run. */
export interface ConnectorOrder<Spec = unknown> {
  /** Also the name of its checkpoint. */
  readonly id: string;
  readonly generation: number;
  readonly spec: Spec;
  /**
   * All its effects are in the pipeline's transactions, so it can go on as soon as a step has taken its commit. One that
   * calls webhooks or sends mail waits until the commit is stored.
   */
  readonly isTransactional: boolean;
}

export type OpenConnector<Spec = unknown> = (spec: Spec, context: ConnectorContext) => Connector<Spec>;
