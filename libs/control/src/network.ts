import type { Strategy, Traffic } from '#plan';
import type { Alternative, FlowDescription, PeerLink, MoveReason } from '#planner';

export interface MeteredTraffic {
  /** `measured` is the recent traffic in a second, and `carried` the total. */
  readonly measured: Traffic;
  readonly carried: Traffic;
}

export interface FlowInfo extends FlowDescription, MeteredTraffic {
  readonly stream: string;
}

export interface RouteInfo {
  readonly strategy: Strategy;
  readonly reused: boolean;
  readonly choice: string;
  readonly cost: number;
  /** The route's flows, starting at the stream. */
  readonly flows: readonly (FlowInfo & {
    readonly origin: 'new' | 'reused' | 'widened';
    readonly sharedWith: number;
  })[];
  /** Flows beside the route, from whose items the route picks its own instead of testing all. */
  readonly within: readonly FlowInfo[];
  /** The first of the other subscriptions that use any of those flows. */
  readonly sharers: readonly string[];
  readonly alternatives: readonly Alternative[];
}

export interface Explanation {
  readonly stream: string;
  readonly plan: readonly string[];
  readonly peers: readonly string[];
  /** How many other subscriptions share its pass over the stream. */
  readonly sharedWith: number;
  readonly route: RouteInfo;
}

export interface PeerInfo {
  readonly id: string;
  readonly labels: readonly string[];
  readonly state: 'up' | 'draining' | 'lost';
  readonly load: number;
  /** The memory of the peer's process. Only admins are told, since it shows what other owners hold. */
  readonly residentBytes?: number;
  readonly brokers?: string;
}

export interface PipelineInfo {
  readonly id: string;
  readonly stream: string;
  readonly source: string;
  /** The partition is null for the pipeline that merges the partitions' results. */
  readonly partition: number | null;
  readonly peer: string | null;
  readonly generation: number;
  readonly isRunning: boolean;
  readonly subscriptions: number;
  readonly flows: number;
  /** `starting` counts the members that the pipeline has yet to take up, and `unfinished` those that have not ended. */
  readonly starting: number;
  readonly unfinished: number;
  readonly itemsRead: number;
  /** The position of the slowest subscription. */
  readonly position?: number;
}

export interface Network {
  readonly peers: readonly (PeerInfo & {
    readonly capacity: number | null;
    readonly estimatedLoad: number;
    readonly cpuMs: number;
  })[];
  readonly links: readonly (PeerLink & MeteredTraffic & { readonly estimatedBytes: number })[];
  readonly pipelines: readonly PipelineInfo[];
  /** The topics of the streams that the caller may read. */
  readonly topics: readonly string[];
  /** How many pipelines have moved for each reason, since this optimizer took the lead. */
  readonly moves: Readonly<Record<MoveReason, number>>;
}
