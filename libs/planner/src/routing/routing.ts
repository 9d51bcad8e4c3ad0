import type { PayloadKind, InputRange, Positions, Preference, Query, Sieve, Strategy } from '#plan';
import type { CostModel, Trial } from '../costs/cost-model.js';
import type { Topology } from './topology.js';

export interface Reader {
  readonly id: string;
  readonly peer: string;
  readonly legs: readonly InputRange[];
  /** A flow that starts on the same peer from the same input, and whose items include all that this reader needs. */
  readonly within?: string;
}

/** A stretch of a flow, in a topic of its own. It never changes, so a reader needs no word of when its writer heard of it. */
export interface Segment {
  readonly id: string;
  readonly starts: Positions;
  /** Only flows of items have one. */
  readonly sieve?: Sieve;
}

/** What one peer derives from a stream for the next. Widening and narrowing start a new segment. */
export interface Flow extends Reader {
  readonly to: string;
  readonly carries: PayloadKind;
  readonly isShared: boolean;
  readonly segments: readonly Segment[];
  /** It serves a replay, or has been replaced, and ends here. */
  readonly stops?: Positions;
  /** It makes panes or results. It has state, so it stays on its peer, and other flows carry its rows on. */
  readonly head?: {
    readonly query: Query;
    readonly need: Sieve;
    readonly trial?: Trial;
    readonly prefer?: Preference;
    readonly owner?: string;
  };
  /** For panes and results, the flow that makes them. */
  readonly root?: string;
}

export interface Alternative {
  readonly description: string;
  readonly cost: number;
  /** Why it doesn't fit. */
  readonly obstacle?: string;
}

/** How a subscription's route was chosen. */
export interface Decision extends Alternative {
  readonly strategy: Strategy;
  /** It reads a flow that was there before, widened or not. */
  readonly isReusing: boolean;
  /** Of the flows on its route, those that it did not start. */
  readonly taken: Readonly<Record<string, 'reused' | 'widened'>>;
  readonly alternatives: readonly Alternative[];
}

/** The end of a subscription's route, where its results are stored. */
export interface RouteEnd extends Reader {
  readonly reads: PayloadKind;
  readonly need: Sieve;
  /** The size of what it evaluates for each row. */
  readonly parts: number;
  /** Present if it runs plugins. */
  readonly trial?: Trial;
  readonly remainder?: Query;
  readonly decision: Decision;
}

/** The physical plan of all subscriptions to one stream. */
export interface Routing {
  readonly flows: ReadonlyMap<string, Flow>;
  readonly sinks: ReadonlyMap<string, RouteEnd>;
}

export const NO_ROUTING: Routing = { flows: new Map(), sinks: new Map() };

/** Bytes a second by `linkKey`, and cores by peer. */
export interface Loads {
  readonly links: ReadonlyMap<string, number>;
  readonly peers: ReadonlyMap<string, number>;
}

/** All that a decision about one stream depends on. */
export interface Situation {
  /** The stream's peer. */
  readonly source: string;
  /** The stream's end, where every change takes effect. */
  readonly now: Positions;
  readonly topology: Topology;
  readonly costs: CostModel;
  /** Those of the other streams. */
  readonly otherLoads: Loads;
  readonly newId: () => string;
}

export function inputOf({ legs }: Reader): string | null {
  return legs[legs.length - 1].flow;
}

/** Undefined unless it carries items. */
export function sieveOf({ segments }: Flow): Sieve | undefined {
  return segments[segments.length - 1].sieve;
}

/** The flows that lead to this one, and itself, source first. */
export function chainTo(flow: string | null, flows: Routing['flows']): Flow[] {
  const chain: Flow[] = [];
  for (let next = flows.get(flow ?? ''); next; next = flows.get(inputOf(next) ?? '')) chain.unshift(next);
  return chain;
}

export function samePositions(a: Positions, b: Positions): boolean {
  return a.every((position, partition) => position === b[partition]);
}
