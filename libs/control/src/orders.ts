import type { Assignment, Routes, Wiring } from '#runtime';
import type { DatasetLocation } from './datasets.js';

// What a peer should run is a set of tables. The optimizer sends it the changes to their rows.

/** The token with which a paused subscription is halted. */
export const PAUSE_TOKEN = 'paused';

/** The pipelines of one group that run on a peer. They have the same members. */
export interface GroupOrder {
  readonly assignments: readonly Assignment[];
  /** The hashes of the group's plugins. */
  readonly plugins: readonly string[];
  /** The owner whose workers run those plugins. */
  readonly owner?: string;
  readonly datasets: readonly DatasetLocation[];
}

export interface MemberOrder {
  readonly wiring?: Wiring;
  /** The token of an order to stand still. */
  readonly halt?: string;
}

export interface ConnectorOrder {
  readonly kind: 'source' | 'deliveries';
  readonly generation: number;
  /** The topic of the stream in whose pipeline the connector can run. */
  readonly source?: string;
}

/** A delivery as its connector's list names it. */
export interface ListedDelivery {
  /** The delivery's id, a slash, and a digest of all the rest of its spec. */
  readonly version: string;
  readonly isPaused: boolean;
}

export interface OrderRows {
  readonly groups: GroupOrder;
  /** The members of a group. */
  readonly members: MemberOrder;
  /** The flows that a group's members read. */
  readonly flows: Routes['segments'][string];
  readonly connectors: ConnectorOrder;
  /** The deliveries of a connector. */
  readonly deliveries: ListedDelivery;
}

export type OrderTable = keyof OrderRows;

/** A change to one row, which is removed if `row` is absent. `parent` is its group or connector, or its own id. */
export interface OrderChange<Table extends OrderTable = OrderTable> {
  readonly table: Table;
  readonly parent: string;
  readonly id: string;
  readonly row?: OrderRows[Table];
}

/** One page of the changes to a peer's tables. */
export interface OrderPage {
  /** The peer names this in its next heartbeat. If it names an earlier cursor, it gets the same changes again. */
  readonly cursor: string;
  /** Whether the changes start from empty tables. */
  readonly isFirst: boolean;
  readonly changes: readonly OrderChange[];
  /** This is absent while more changes follow. Only when it is there do the tables match one snapshot. */
  readonly state?: {
    readonly horizon: number;
    /** The revision grows with each snapshot under one leader. */
    readonly revision: number;
  };
}

export interface Orders extends OrderPage {
  /** The term changes when another optimizer leads, which then needs all progress again. */
  readonly term: string;
  /** The peers that can take parts of plugins' work. */
  readonly helpers: readonly string[];
  readonly isDraining: boolean;
  /** Whether a newer process has taken this peer's id. */
  readonly isReplaced: boolean;
}
