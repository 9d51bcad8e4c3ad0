import type { SubscriptionState } from './subscriptions.js';

/** A load on the whole network, in bytes a second and in cores. */
export interface NetworkLoad {
  readonly bytes: number;
  readonly cores: number;
}

/** What the subscriptions are expected to take, beside what they would under the conventional strategy. */
export interface Savings {
  readonly planned: NetworkLoad;
  readonly conventional: NetworkLoad;
}

export interface SubscriptionOverview {
  readonly id: string;
  /** A short number for people to go by. A new optimizer numbers the subscriptions anew. */
  readonly number: number;
  /** The subscription's name, or else that of its results or its stream. */
  readonly title: string;
  /** The start of the query's first comment, or of its plan. */
  readonly summary: string;
  readonly stream: string;
  /** The peer at which its results are stored. */
  readonly peer: string;
  readonly state: SubscriptionState;
  readonly reused: boolean;
}

/** A request to subscribe that the hub has refused, such as for lack of room. */
export interface RejectedSubscription {
  /** The number counts the rejections, from 1. */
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
  /** This list and the next have only the newest entries, with the oldest of them first. */
  readonly subscriptions: readonly SubscriptionOverview[];
  readonly rejections: readonly RejectedSubscription[];
}
