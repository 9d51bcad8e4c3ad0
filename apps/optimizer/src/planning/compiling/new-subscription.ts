import type { Caller, Delivery, SubscriptionRequest } from '#control';
import type { PluginTrial } from '#planner';
import type { MemberProgress } from '#records';
import type { CompiledQueries } from '../../access/index.js';
import type { SubscriptionRow } from '../../store/index.js';

/** The point up to which a halted subscription has committed. */
export interface HaltPoint {
  /** The position of each of its scans, by partition. */
  readonly positions: readonly (readonly number[])[];
  readonly progress: MemberProgress;
}

/** A subscription that is being replaced or edited, and where it stands. */
export interface Predecessor extends HaltPoint {
  readonly row: SubscriptionRow;
  /** Whether it was halted in a replay, and so counts as standing at its start. */
  readonly isRewound?: boolean;
}

/** What makes a subscription an operator of a plan. */
export interface OperatorOutput {
  /** The name of the stream that its results become. */
  readonly output: string;
  /** The plan's own streams, which are read from their start. */
  readonly made: ReadonlySet<string>;
}

/** A subscription that has been compiled, and has yet to be admitted. */
export interface NewSubscription extends CompiledQueries {
  readonly id: string;
  readonly caller: Caller;
  readonly request: SubscriptionRequest;
  readonly trial?: PluginTrial;
  readonly planOperator?: OperatorOutput;
  readonly predecessor?: Predecessor;
  /** In an edit, the old row. Users go on knowing the new row by that subscription's id. */
  readonly edited?: SubscriptionRow;
  /** The new deliveries, by their ids. */
  readonly deliver?: ReadonlyMap<string, Delivery>;
  readonly eventType?: string;
}
