import { BatchBuilder, type Batch } from '#batch';

/** A batch, and which of its rows are still in play, in ascending order. */
export interface RowSelection {
  readonly batch: Batch;
  readonly rows: Int32Array;
}

/** A query's state as entries of plain data. In a set of changes, `undefined` removes the entry. */
export type StateEntries = Map<string, unknown>;

export type Awaitable<Value> = Value | Promise<Value>;

/** What a join says of its members, by their ranks. */
export interface Pacing {
  /** Those whose clocks are behind this one's. */
  behind(rank: number): number[];
  /** It holds a good part of what it may. */
  isCrowded(rank: number): boolean;
  /** Those whose clocks keep it from joining its next item. */
  stalledOn(): { rank: number; idleSeconds: number }[];
  /** Joins what only these hold back. */
  idle(ranks: readonly number[]): RowSelection;
}

/** Only joins and plugins' operators read more than one `stream`. */
export interface Operator<Output extends Awaitable<RowSelection> = Awaitable<RowSelection>> {
  push(input: RowSelection, stream?: number): Output;
  /** What is left to say when the stream has ended. */
  end?(stream?: number): Output;
  /** What it has held back for the end of the stream's finite input, which has come. Live items may follow. */
  goLive?(stream?: number): Output;
  /** The next piece of its last output, if there is one. */
  more?(): Output | undefined;
  readonly pacing?: Pacing;
  /** Another of its streams goes on. */
  readonly isOpen?: boolean;
  /** Adds the entries of its state that changed since the last call. */
  drainInto?(changes: StateEntries): void;
}

export const NO_ROWS: Batch = new BatchBuilder().toBatch(() => '');
export const NO_ROW_NUMBERS = new Int32Array(0);

let identity = new Int32Array(0);

/** Operators never change the rows that they are given, so all selections of everything share one array. */
export function selectAll(batch: Batch): RowSelection {
  if (identity.length < batch.length) identity = Int32Array.from({ length: batch.length * 2 }, (_, row) => row);
  return { batch, rows: identity.subarray(0, batch.length) };
}
