import { BatchBuilder, type Batch } from '#batch';

/** A batch, and the rows of it that have passed the filters so far, in ascending order. */
export interface RowSelection {
  readonly batch: Batch;
  readonly rows: Int32Array;
}

/** A query's state as entries of plain data. In a set of changes, `undefined` removes the entry. */
export type StateEntries = Map<string, unknown>;

export type Awaitable<Value> = Value | Promise<Value>;

/** What a join tells the reader of its streams about its members. A member's rank is its index in the join. */
export interface Pacing {
  /** The members whose clocks are behind this member's. */
  behind(rank: number): number[];
  /** Whether this member holds a large share of the join's cap. */
  isCrowded(rank: number): boolean;
  /** The members whose clocks keep the join from taking its next item. */
  stalledOn(): { rank: number; idleSeconds: number }[];
  /** Treats these members as idle, and joins the items that only they were holding back. */
  idle(ranks: readonly number[]): RowSelection;
}

/** A running stage of a query. `stream` numbers its inputs, of which only joins and plugins have several. */
export interface Operator<Output extends Awaitable<RowSelection> = Awaitable<RowSelection>> {
  push(input: RowSelection, stream?: number): Output;
  /** Returns the output that is left when the stream has ended. */
  end?(stream?: number): Output;
  /** Returns the output that waited for the end of the stream's finite input. Live items may follow. */
  goLive?(stream?: number): Output;
  /** Returns the next batch of an output that is too large for one, or undefined if there is no more. */
  more?(): Output | undefined;
  readonly pacing?: Pacing;
  /** Whether another of the operator's streams has not ended yet. */
  readonly isOpen?: boolean;
  /** Adds the entries of the operator's state that have changed since the last call. */
  drainInto?(changes: StateEntries): void;
}

export const NO_ROWS: Batch = new BatchBuilder().toBatch(() => '');
export const NO_ROW_NUMBERS = new Int32Array(0);

let identity = new Int32Array(0);

/** Selects every row. Operators never change the rows that they are given, so all such selections share an array. */
export function selectAll(batch: Batch): RowSelection {
  if (identity.length < batch.length) identity = Int32Array.from({ length: batch.length * 2 }, (_, row) => row);
  return { batch, rows: identity.subarray(0, batch.length) };
}
