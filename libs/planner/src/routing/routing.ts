import type { PayloadKind, InputRange, Positions, Preference, Query, Sieve, Strategy } from '#plan';
import type { CostModel, PluginTrial } from '../costs/cost-model.js';
import type { Topology } from './topology.js';

/** Something that reads a stream on a peer, directly or through flows: a flow, or the end of a route. */
export interface FlowReader {
  readonly id: string;
  readonly peer: string;
  readonly legs: readonly InputRange[];
  /** A flow from the same peer and input that has all the items this reader needs. Only its items are tested. */
  readonly within?: string;
}

/** A range of a flow, in its own topic. It never changes, so readers needn't know when its writer learned of it. */
export interface Segment {
  readonly id: string;
  readonly starts: Positions;
  /** Only a flow of items has a sieve. */
  readonly sieve?: Sieve;
}

/** A flow is what one peer derives from a stream for the next peer. Widening or narrowing it starts a new segment. */
export interface Flow extends FlowReader {
  readonly to: string;
  readonly carries: PayloadKind;
  readonly isShared: boolean;
  readonly segments: readonly Segment[];
  /** Where the flow ends, if it serves a replay or has been replaced. */
  readonly stops?: Positions;
  /** The query with which the flow makes panes or results. It has state, so it stays on its peer. */
  readonly head?: {
    readonly query: Query;
    readonly need: Sieve;
    readonly trial?: PluginTrial;
    readonly prefer?: Preference;
    readonly owner?: string;
  };
  /** For panes and results, the id of the flow that makes them. Other flows only carry them on. */
  readonly root?: string;
}

export interface Alternative {
  readonly description: string;
  readonly cost: number;
  /** Why the alternative doesn't fit the network. */
  readonly obstacle?: string;
}

/** How a subscription's route was chosen. */
export interface Decision extends Alternative {
  readonly strategy: Strategy;
  /** The subscription reads a flow that was there before, widened or not. */
  readonly isReusing: boolean;
  /** The flows on the route that existed before the subscription, by id. */
  readonly taken: Readonly<Record<string, 'reused' | 'widened'>>;
  readonly alternatives: readonly Alternative[];
}

/** The end of a subscription's route, where its results are stored. */
export interface RouteEnd extends FlowReader {
  readonly reads: PayloadKind;
  readonly need: Sieve;
  /** The size of the expressions that the subscription evaluates here for each row. */
  readonly parts: number;
  /** This is present if the subscription runs plugins here. */
  readonly trial?: PluginTrial;
  readonly remainder?: Query;
  readonly decision: Decision;
}

/** The physical plan of all subscriptions to one stream. */
export interface Routing {
  readonly flows: ReadonlyMap<string, Flow>;
  readonly routeEnds: ReadonlyMap<string, RouteEnd>;
}

export const NO_ROUTING: Routing = { flows: new Map(), routeEnds: new Map() };

/** The load of each link in bytes a second, by `linkKey`, and that of each peer in cores. */
export interface Loads {
  readonly links: ReadonlyMap<string, number>;
  readonly peers: ReadonlyMap<string, number>;
}

/** All that a decision about one stream depends on. */
export interface PlanningContext {
  readonly streamPeer: string;
  /** The stream's end, where every change takes effect. */
  readonly now: Positions;
  readonly topology: Topology;
  readonly costs: CostModel;
  /** The loads that the other streams cause. */
  readonly otherLoads: Loads;
  readonly newId: () => string;
}

export function inputOf({ legs }: FlowReader): string | null {
  return legs[legs.length - 1].flow;
}

/** Gives a flow's current sieve, or undefined unless the flow carries items. */
export function sieveOf({ segments }: Flow): Sieve | undefined {
  return segments[segments.length - 1].sieve;
}

/** Lists the flows from the stream's peer up to and including this one. */
export function chainTo(flow: string | null, flows: Routing['flows']): Flow[] {
  const chain: Flow[] = [];
  for (let next = flows.get(flow ?? ''); next; next = flows.get(inputOf(next) ?? '')) chain.unshift(next);
  return chain;
}

export function samePositions(a: Positions, b: Positions): boolean {
  return a.every((position, partition) => position === b[partition]);
}
