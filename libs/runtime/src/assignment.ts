import type { Datasets } from '#operators';
import {
  withSharedResult,
  type PayloadKind,
  type InputRange,
  type Positions,
  type Preference,
  type Query,
  type Sieve,
} from '#plan';

interface Common {
  readonly id: string;
  /** The topic that it writes. */
  readonly output: string;
  readonly starts: Positions;
  readonly prefer?: Preference;
  /** Whose share of time and memory it draws on. The hub's operator has no name. */
  readonly owner?: string;
}

/** A further stream of a join or a plugin's operator. It has one partition, and is read straight from its topic. */
export interface Side {
  readonly stream: string;
  readonly source: string;
  readonly start: number;
}

/** How a subscription goes on with the results topic of one that it has replaced. */
export interface Succession {
  /** The position of its first result. */
  readonly firstResult: number;
  /** For an edit, the serial of the subscription that it goes on as. */
  readonly signature?: number;
  /** The query before it had windows, joins or operators with state. */
  readonly hasDroppedState: boolean;
}

export interface SubscriptionMember extends Common {
  readonly kind: 'subscription';
  /** Grows with each subscription. */
  readonly serial: number;
  readonly query: Query;
  readonly fallback?: Query;
  /** Items, unless it says otherwise. */
  readonly reads?: PayloadKind;
  /** What is left of the query when it reads panes. */
  readonly remainder?: Query;
  readonly sides?: readonly Side[];
  readonly succession?: Succession;
}

/** Writes one segment of a flow. */
export type FlowMember = Common &
  (
    | { readonly kind: 'forward' }
    | { readonly kind: 'sieve'; readonly sieve: Sieve }
    | { readonly kind: 'query'; readonly query: Query }
  );

/** Something that a pipeline runs. It never changes; its wiring may. */
export type Member = SubscriptionMember | FlowMember;

/** Call it for a member that has come from another process or thread, before it is kept. */
export function withSharedParts(member: Member): Member {
  return 'query' in member ? { ...member, query: withSharedResult(member.query) } : member;
}

export interface Wiring {
  readonly legs: readonly InputRange[];
  readonly stops?: Positions;
  /** A sieve in the same pipeline that keeps all the items which this member needs, so that only those are tested. */
  readonly within?: string;
}

export interface Routes {
  /** By member. One that has none reads the stream itself. */
  readonly wirings: Readonly<Record<string, Wiring>>;
  /** The flows that the members read. Each segment's topic counts its positions from its `starts`. */
  readonly segments: Readonly<Record<string, readonly { readonly topic: string; readonly starts: Positions }[]>>;
}

/** What a pipeline is to do. None of it changes within a generation. */
export interface Assignment {
  /** Also the name of its checkpoint. */
  readonly id: string;
  readonly generation: number;
  readonly source: string;
  readonly partitions: number;
  /** The partition whose items it runs the queries on; null for the pipeline that merges the partitions' results. */
  readonly partition: number | null;
  /** With several partitions, the topic that carries their results to the merger. */
  readonly exchange: string | null;
  /** No peer meets the members' requirements: those with a fallback query run that, and the others wait. */
  readonly isFallback: boolean;
}

export interface Membership {
  readonly members: readonly Member[];
  readonly routes?: Routes;
  /** By member, the token of an order to stand still and report where. */
  readonly halts?: Readonly<Record<string, string>>;
  /** By member, how often it has changed between the shared pipeline and an isolated one, if ever. */
  readonly moves?: Readonly<Record<string, number>>;
  /** The catalogues and regions that the members read. */
  readonly datasets?: Datasets;
  /** Grows with each new member. A subscription with a serial up to this one that is no member has been removed. */
  readonly horizon: number;
}
