import type { Retention } from '#common';
import type { Sentinel } from '#formats';
import type { ColumnSpec, Preference, ResultLayout, Strategy, TimeSettings, Traffic } from '#plan';
import type { Alternative, FlowDescription, Link, MoveReason } from '#planner';
import type { Progress } from '#records';
import type { Side } from '#runtime';
import type { HiddenViews, Privacy } from './access.js';
import type { DeliveryInfo } from './connectors.js';

export interface StreamSettings extends TimeSettings, Privacy {
  readonly peer?: string;
  readonly partitions: number;
  readonly key?: string;
  /** A DTD or an XML Schema document. */
  readonly schema?: string;
  readonly columns?: readonly ColumnSpec[];
  /** The values that count as missing in the items that are published from now on. */
  readonly missing?: readonly Sentinel[];
  readonly retention: Retention;
  /** What the rule that writes it calls its events. */
  readonly eventType?: string;
  readonly owner?: string;
}

export type StreamRequest = Partial<Omit<StreamSettings, 'retention'>> & { readonly retention?: Partial<Retention> };

export interface StreamInfo extends StreamSettings {
  readonly name: string;
  readonly topic: string;
  /** The subscription whose results it is: a named one, or a plan's operator. */
  readonly producer?: string;
}

export interface StreamChange extends HiddenViews {
  readonly stream: StreamInfo;
  readonly isNew: boolean;
  /** False if the stream had these settings already. */
  readonly hasChanged: boolean;
}

export interface StatisticsInfo {
  readonly itemsPerSecond: number;
  readonly bytesPerItem: number;
  readonly itemsSeen: number;
  /** They follow the stream. */
  readonly live: boolean;
  readonly histograms: readonly { readonly path: string; readonly bounds: readonly number[] }[];
}

export interface SubscriptionRequest {
  readonly query: string;
  readonly from: 'start' | 'now';
  /** The stream that its results are to be. */
  readonly name?: string;
  /** It takes the place of the subscription that has the name, if one does. */
  readonly replace?: boolean;
  /** The stream that it makes is private. */
  readonly private?: boolean;
  /** Where the subscriber is. */
  readonly peer?: string;
  readonly strategy?: Strategy;
  /** Labels that a peer must have to run the query. */
  readonly requires?: readonly string[];
  readonly fallback?: string;
  readonly failureWebhook?: string;
  readonly prefer?: Preference;
  /** The most items that each of its joins may hold. */
  readonly joinItems?: number;
  /** For its results. What it leaves out is as in the subscription that it replaces, or else the hub's default. */
  readonly retention?: Partial<Retention>;
}

/** What it leaves out stays as it is. */
export type SubscriptionEdit = Partial<Pick<SubscriptionRequest, 'query' | 'retention'>>;

export const SUBSCRIPTION_STATES = ['starting', 'running', 'paused', 'fallback', 'stalled', 'ended', 'failed'] as const;
export type SubscriptionState = (typeof SUBSCRIPTION_STATES)[number];

export interface SubscriptionInfo {
  readonly id: string;
  readonly owner?: string;
  /** Its owner may no longer read one of its streams. */
  readonly isShutOut: boolean;
  readonly request: SubscriptionRequest;
  readonly stream: string;
  readonly source: string;
  readonly starts: readonly number[];
  readonly sides: readonly Side[];
  readonly results: string;
  readonly retention: Retention;
  /** Its own results start here in that topic, and end before the first record that is signed with a higher serial. */
  readonly firstResult: number;
  readonly serial: number;
  readonly plan: readonly string[];
  readonly peers: readonly string[];
  readonly reused: boolean;
  readonly state: SubscriptionState;
  /** Why it has stalled or is on its fallback. */
  readonly reason?: string;
  /** As the peers last reported it. */
  readonly progress: Progress;
  /** That of the queries which it had before it was edited. `progress` and `starts` are of the present one. */
  readonly earlier?: Progress;
  readonly deliveries: readonly DeliveryInfo[];
  /** The versions that it pins, as NAME@VERSION. */
  readonly plugins: readonly string[];
  readonly layout: ResultLayout;
}

export interface Metered {
  /** In a second, of late. */
  readonly measured: Traffic;
  readonly carried: Traffic;
}

export interface FlowInfo extends FlowDescription, Metered {
  readonly stream: string;
}

export interface RouteInfo {
  readonly strategy: Strategy;
  readonly reused: boolean;
  readonly choice: string;
  readonly cost: number;
  /** Source first. */
  readonly flows: readonly (FlowInfo & {
    readonly origin: 'new' | 'reused' | 'widened';
    readonly sharedWith: number;
  })[];
  /** Flows beside the route, from whose items it picks its own instead of testing all. */
  readonly within: readonly FlowInfo[];
  /** The first of the other subscriptions that use any of those flows. */
  readonly sharers: readonly string[];
  readonly alternatives: readonly Alternative[];
}

export interface Explanation {
  readonly stream: string;
  readonly plan: readonly string[];
  readonly peers: readonly string[];
  /** How many subscriptions it would share its pass over the stream with. */
  readonly sharedWith: number;
  readonly route: RouteInfo;
}

export interface PeerInfo {
  readonly id: string;
  readonly labels: readonly string[];
  readonly state: 'up' | 'draining' | 'lost';
  readonly load: number;
  /** Of its process. Only admins are told, since it shows what other owners hold. */
  readonly residentBytes?: number;
  readonly brokers?: string;
}

export interface PipelineInfo {
  readonly id: string;
  readonly stream: string;
  readonly source: string;
  /** Null for the one that merges the partitions' results. */
  readonly partition: number | null;
  readonly peer: string | null;
  readonly generation: number;
  readonly isRunning: boolean;
  readonly subscriptions: number;
  readonly flows: number;
  /** Of its subscriptions and its flows' segments, how many it has not yet taken up, and how many have not ended. */
  readonly starting: number;
  readonly unfinished: number;
  readonly itemsRead: number;
  /** Where its slowest subscription is. */
  readonly position?: number;
}

export interface Network {
  readonly peers: readonly (PeerInfo & {
    readonly capacity: number | null;
    readonly estimatedLoad: number;
    readonly cpuMs: number;
  })[];
  readonly links: readonly (Link & Metered & { readonly estimatedBytes: number })[];
  readonly pipelines: readonly PipelineInfo[];
  /** Of the streams that the caller may read. */
  readonly topics: readonly string[];
  /** Since this optimizer took the lead. */
  readonly moves: Readonly<Record<MoveReason, number>>;
}

export interface PageRequest {
  readonly limit: number;
  readonly after?: string;
}

export interface Page<Entry> {
  readonly items: readonly Entry[];
  /** The `after` of the next page. */
  readonly next?: string;
}
