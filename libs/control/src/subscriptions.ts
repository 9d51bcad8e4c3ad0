import type { Retention } from '#common';
import type { Preference, ResultLayout, Strategy } from '#plan';
import type { MemberProgress } from '#records';
import type { SideInput } from '#runtime';
import type { DeliveryInfo } from './connectors.js';

export interface SubscriptionRequest {
  readonly query: string;
  readonly from: 'start' | 'now';
  /** The name of the stream that the results become. */
  readonly name?: string;
  /** Whether to take the place of the subscription that has this name, if there is one. */
  readonly replace?: boolean;
  /** Whether the stream that the results become is private. */
  readonly private?: boolean;
  /** The peer at which the subscriber is. */
  readonly peer?: string;
  readonly strategy?: Strategy;
  /** Labels that a peer must have to run the query. */
  readonly requires?: readonly string[];
  readonly fallback?: string;
  readonly failureWebhook?: string;
  readonly prefer?: Preference;
  /** The most items that each of its joins may hold. */
  readonly joinItems?: number;
  /** The results' retention. What it leaves out is as in the replaced subscription, or else the hub's default. */
  readonly retention?: Partial<Retention>;
}

/** The changes to a subscription. What they leave out stays as it is. */
export type SubscriptionEdit = Partial<Pick<SubscriptionRequest, 'query' | 'retention'>>;

export const SUBSCRIPTION_STATES = ['starting', 'running', 'paused', 'fallback', 'stalled', 'ended', 'failed'] as const;
export type SubscriptionState = (typeof SUBSCRIPTION_STATES)[number];

export interface SubscriptionInfo {
  readonly id: string;
  readonly owner?: string;
  /** Whether the owner has lost access to one of its streams. */
  readonly isShutOut: boolean;
  readonly request: SubscriptionRequest;
  readonly stream: string;
  readonly source: string;
  readonly starts: readonly number[];
  readonly sides: readonly SideInput[];
  readonly results: string;
  readonly retention: Retention;
  /** Its own results start here in `results`, and end before the first record that is signed with a higher serial. */
  readonly firstResult: number;
  readonly serial: number;
  readonly plan: readonly string[];
  readonly peers: readonly string[];
  readonly reused: boolean;
  readonly state: SubscriptionState;
  /** Why it has stalled or is on its fallback. */
  readonly reason?: string;
  /** The progress as the peers last reported it. */
  readonly progress: MemberProgress;
  /** The progress of the queries that it had before edits. `progress` and `starts` are of the present query. */
  readonly earlier?: MemberProgress;
  readonly deliveries: readonly DeliveryInfo[];
  /** The versions of plugins that it pins, as NAME@VERSION. */
  readonly plugins: readonly string[];
  readonly layout: ResultLayout;
}
