import type { SubscriptionState } from './resources.js';

/** In a second, and in cores. */
export interface Demands {
  readonly bytes: number;
  readonly cores: number;
}

/** What the subscriptions are expected to take, beside what they would under the conventional strategy. */
export interface Savings {
  readonly planned: Demands;
  readonly conventional: Demands;
}

export interface SubscriptionSummary {
  readonly id: string;
  /** A short name for people. Another optimizer numbers them anew. */
  readonly number: number;
  /** Its name; without one, that of its results or its stream. */
  readonly title: string;
  /** The start of its first comment, or of its plan. */
  readonly summary: string;
  readonly stream: string;
  /** Where its results are stored. */
  readonly peer: string;
  readonly state: SubscriptionState;
  readonly reused: boolean;
}

export interface Rejection {
  /** Counts from 1. */
  readonly number: number;
  readonly time: string;
  readonly peer?: string;
  readonly query: string;
  readonly reason: string;
}

/** What the optimizer adds to the network's description. */
export interface Overview {
  readonly counts: { readonly installed: number; readonly reused: number; readonly rejected: number };
  readonly savings: Savings;
  /** The conventional strategy's bytes a second by `linkKey`, and its cores by peer. */
  readonly conventional: {
    readonly links: readonly (readonly [string, number])[];
    readonly peers: readonly (readonly [string, number])[];
  };
  /** The newest, oldest first. */
  readonly subscriptions: readonly SubscriptionSummary[];
  /** The newest, oldest first. */
  readonly rejections: readonly Rejection[];
}
