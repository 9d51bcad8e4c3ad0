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

interface MemberBase {
  readonly id: string;
  /** The topic that the member writes to. */
  readonly output: string;
  /** For each partition, the position in the stream at which the member starts. */
  readonly starts: Positions;
  readonly prefer?: Preference;
  /** The user whose share of time and memory the member uses. Absent for the hub's operator. */
  readonly owner?: string;
}

/** A further stream that a join or a plugin's operator reads. It has one partition, and never comes by a flow. */
export interface SideInput {
  readonly stream: string;
  /** The stream's topic. */
  readonly source: string;
  readonly start: number;
}

/** How a subscription continues the results topic of the subscription that it has replaced. */
export interface Succession {
  /** The position of the new subscription's first result in that topic. */
  readonly firstResult: number;
  /** Set after an edit, to the serial number with which the new subscription signs its records. */
  readonly signature?: number;
  /** The replaced query had windows, joins or operators whose state was lost. */
  readonly hasDroppedState: boolean;
}

export interface SubscriptionMember extends MemberBase {
  readonly kind: 'subscription';
  /** Each new subscription gets a higher serial number than all earlier ones. */
  readonly serial: number;
  readonly query: Query;
  readonly fallback?: Query;
  /** What the subscription's input holds. The default is the stream's items. */
  readonly reads?: PayloadKind;
  /** The part of the query that is left to run when the input holds panes. */
  readonly remainder?: Query;
  readonly sides?: readonly SideInput[];
  readonly succession?: Succession;
}

/** A member that writes one segment of a flow, for other members to read. */
export type FlowMember = MemberBase &
  (
    | { readonly kind: 'forward' }
    | { readonly kind: 'sieve'; readonly sieve: Sieve }
    | { readonly kind: 'query'; readonly query: Query }
  );

/** A subscription or a flow that a pipeline runs. A member never changes, but its wiring may. */
export type Member = SubscriptionMember | FlowMember;

/** Lets equal queries share one result plan. Call it on a member that has come from another process or thread. */
export function withSharedParts(member: Member): Member {
  return 'query' in member ? { ...member, query: withSharedResult(member.query) } : member;
}

/** Where a member gets its input: from the stream or from a flow, for each range of positions. */
export interface Wiring {
  readonly legs: readonly InputRange[];
  readonly stops?: Positions;
  /** The id of a sieve in the same pipeline that keeps all items this member needs, so only those are tested. */
  readonly within?: string;
}

export interface Routes {
  /** The wirings by member id. A member without one reads the stream itself. */
  readonly wirings: Readonly<Record<string, Wiring>>;
  /** The segments of each flow that members read. A segment's topic counts its positions from its `starts`. */
  readonly segments: Readonly<Record<string, readonly { readonly topic: string; readonly starts: Positions }[]>>;
}

/** A pipeline's identity and its place in a stream. None of this changes within a generation. */
export interface Assignment {
  /** The pipeline's id, which is also the name of its checkpoint. */
  readonly id: string;
  readonly generation: number;
  /** The topic of the stream that the pipeline reads. */
  readonly source: string;
  readonly partitions: number;
  /** The partition that the queries run on, or null for the pipeline that merges the partitions' results. */
  readonly partition: number | null;
  /** The topic that carries the partitions' results to the merger. Null if the stream has one partition. */
  readonly exchange: string | null;
  /** No peer meets the members' requirements, so members with a fallback query run that, and the others wait. */
  readonly isFallback: boolean;
}

/** The members that a pipeline is to run now. Unlike the assignment, this changes within a generation. */
export interface Membership {
  readonly members: readonly Member[];
  readonly routes?: Routes;
  /** The members that are ordered to stop and report their positions, each with the token of that order. */
  readonly halts?: Readonly<Record<string, string>>;
  /** How often each member has moved between the shared pipeline and an isolated one, if it ever has. */
  readonly moves?: Readonly<Record<string, number>>;
  /** The catalogues and regions that the members read. */
  readonly datasets?: Datasets;
  /** The highest serial number so far. A subscription up to it that is not among the members has been removed. */
  readonly horizon: number;
}
