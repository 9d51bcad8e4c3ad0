import type { Assignment, Routes, Wiring } from '#runtime';
import type { DatasetSource } from './datasets.js';

// What a peer should run is a set of tables. The optimizer sends it the changes to their rows.

/** The halt of a paused subscription. */
export const PAUSE_TOKEN = 'paused';

/** The pipelines of one group that run on a peer. They have the same members. */
export interface GroupOrder {
  readonly assignments: readonly Assignment[];
  /** Their hashes. */
  readonly plugins: readonly string[];
  /** Whose workers run those. */
  readonly owner?: string;
  readonly datasets: readonly DatasetSource[];
}

export interface MemberOrder {
  readonly wiring?: Wiring;
  /** The token of an order to stand still. */
  readonly halt?: string;
}

export interface ConnectorOrder {
  readonly kind: 'source' | 'deliveries';
  readonly generation: number;
  /** The topic of the stream in whose pipeline it can run. */
  readonly source?: string;
}

/** A delivery as its connector's list names it. */
export interface ListedDelivery {
  /** Its id, a slash, and a digest of all the rest of its spec. */
  readonly version: string;
  readonly isPaused: boolean;
}

export interface OrderRows {
  readonly groups: GroupOrder;
  /** Of a group. */
  readonly members: MemberOrder;
  /** Those that a group's members read. */
  readonly flows: Routes['segments'][string];
  readonly connectors: ConnectorOrder;
  /** Of a connector. */
  readonly deliveries: ListedDelivery;
}

export type OrderTable = keyof OrderRows;

/** `parent` is the group or connector that the row belongs to, or the row's own id. Without a `row`, it is removed. */
export interface OrderChange<Table extends OrderTable = OrderTable> {
  readonly table: Table;
  readonly parent: string;
  readonly id: string;
  readonly row?: OrderRows[Table];
}

/** A stretch of the changes to one peer's tables. */
export interface OrderPage {
  /** For the peer's next heartbeat. A peer that names an earlier one gets the same changes again. */
  readonly cursor: string;
  /** The changes start from empty tables. */
  readonly isFirst: boolean;
  readonly changes: readonly OrderChange[];
  /** Absent while more changes follow. Only with it are the tables those of one state of the catalogue. */
  readonly state?: {
    readonly horizon: number;
    /** Grows with each state of the catalogue under one leader. */
    readonly revision: number;
  };
}

export interface Orders extends OrderPage {
  /** Changes when another optimizer leads, which then needs all progress again. */
  readonly term: string;
  /** The peers that can take parts of plugins' work. */
  readonly helpers: readonly string[];
  readonly isDraining: boolean;
  /** A newer process has this peer's id. */
  readonly isReplaced: boolean;
}
