import type { Positions, Preference, Query, Sieve, Strategy } from '#plan';
import type { PluginTrial } from '../costs/cost-model.js';
import type { TapRoute, Tap, FlowSpec } from '../routing/feeds.js';
import type { SpareCapacity } from '../routing/loads.js';
import type { Routing, PlanningContext } from '../routing/routing.js';

/** A new subscription that needs a route. */
export interface Demand {
  readonly id: string;
  /** The subscriber's peer. */
  readonly peer: string;
  readonly starts: Positions;
  readonly strategy: Strategy;
  readonly query: Query;
  readonly fallback?: Query;
  /** The query has to run where its requirements are met, so no part of it can run on the way. */
  readonly isPinned: boolean;
  /** A hand-written plan says where the query runs, so it runs there even in a full mesh. */
  readonly isPlaced?: boolean;
  /** This is present if the query runs plugins. */
  readonly trial?: PluginTrial;
  readonly prefer?: Preference;
  /** The owner whose workers run the query's plugins, if it has any. */
  readonly owner?: string;
}

/** One way to route a subscription. */
export interface Candidate {
  /** Of the candidates of one kind, only the cheapest is shown as an alternative. */
  readonly kind: string;
  readonly description: string;
  readonly cost: number;
  /** Where the query, or its first part, runs before the last peer. */
  readonly head?: { readonly query: Query; readonly tap: Tap };
  readonly want: FlowSpec;
  readonly feed: TapRoute;
  readonly remainder?: Query;
}

/** A subscription that is to be added to a routing. */
export interface RoutingRequest {
  readonly demand: Demand;
  /** The items and paths that the query reads. */
  readonly need: Sieve;
  readonly routing: Routing;
  readonly context: PlanningContext;
}

/** All that a rule can base its proposals on. */
export interface RuleInput extends RoutingRequest {
  /** If this is given, a rule proposes only the ways that seem to fit. */
  readonly spare?: SpareCapacity;
  /** The taps from which the strategy lets the query get its items. */
  readonly taps: readonly Tap[];
  /** The taps at which the query, or its first part, may run before the last peer. */
  readonly earlyTaps: readonly Tap[];
}

/** A rule proposes ways to route a subscription, or none where it doesn't apply. It changes nothing. */
export type RoutingRule = (request: RuleInput) => Candidate[];
