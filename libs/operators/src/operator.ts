import type { Batch } from '#batch';

/** A batch, and which of its rows are still in play, in ascending order. */
export interface Selection {
  readonly batch: Batch;
  readonly rows: Int32Array;
}

export interface Operator {
  push(input: Selection): Selection;
  /** What is left to say when the stream has ended. */
  end?(): Selection;
}

let identity = new Int32Array(0);

/** Operators never change the rows that they are given, so all selections of everything share one array. */
export function selectAll(batch: Batch): Selection {
  if (identity.length < batch.length) identity = Int32Array.from({ length: batch.length * 2 }, (_, row) => row);
  return { batch, rows: identity.subarray(0, batch.length) };
}
