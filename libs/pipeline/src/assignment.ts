import type { Query } from '#plan';

/** A subscription, as its pipelines need it. */
export interface Member {
  readonly id: string;
  /** Grows with each subscription. */
  readonly serial: number;
  readonly results: string;
  readonly query: Query;
  readonly fallback?: Query;
  /** Where it starts in each partition of the stream. */
  readonly starts: readonly number[];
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
  /** A subscription with a serial up to this one that is no member has been removed. */
  readonly horizon: number;
}
