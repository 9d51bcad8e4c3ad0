import type { Batch, Numeric } from '#batch';
import { fingerprint, partsOf, type Expr } from '#plan';
import { columnPathOf } from '../expressions/columns.js';
import { compiler } from '../expressions/compiler.js';
import type { Evaluate, RowScope } from '../expressions/scope.js';
import { compileNumeric } from '../expressions/values.js';
import { isShareable } from '../core/sharing.js';

/** The times of a batch's rows, which all windows over that time share. */
export class BatchTimes {
  /** For each row, the latest time up to it. */
  readonly latest: Float64Array;
  /** The largest of the times, whatever its sign. */
  readonly extent: number = 0;
  /** Whether no time is missing, or earlier than the one before. */
  readonly isInOrder: boolean = true;

  /** NaN stands for a missing time. */
  constructor(readonly times: Float64Array) {
    this.latest = new Float64Array(times.length);
    for (let row = 0, latest = -Infinity; row < times.length; row++) {
      const time = times[row];
      if (time >= latest) latest = time;
      else this.isInOrder = false;
      if (Math.abs(time) > this.extent) this.extent = Math.abs(time);
      this.latest[row] = latest;
    }
  }

  /** The first index after `from` in `rows` whose row has this time or a later one. The times must be in order. */
  placeOf(time: number, rows: Int32Array, from: number): number {
    let low = from + 1;
    let high = rows.length;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (this.times[rows[middle]] < time) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}

/** Reads a time window's times. */
export class ItemTimes {
  /** Whether the time is a plain column, so that reading one that is present can't report a problem. */
  readonly isPlain: boolean;
  readonly #time: Evaluate<Numeric>;
  readonly #parts: number;
  readonly #sharingKey: string | undefined;

  /** `isCountable` says whether a time is small enough for the window to count. */
  constructor(
    time: Expr,
    private readonly scope: RowScope,
    private readonly isCountable: (time: number) => boolean,
  ) {
    this.isPlain = columnPathOf(time, true) !== undefined;
    this.#time = compileNumeric(time, compiler);
    this.#parts = partsOf(time);
    this.#sharingKey = isShareable(time) ? `times ${fingerprint(time)}` : undefined;
  }

  /** The time of the scope's row, or NaN if it has none. */
  ofRow(): number {
    return Number(this.#time(this.scope));
  }

  /** The times of all rows, also those that filters have dropped. A time too large to count becomes NaN. */
  ofBatch(batch: Batch): BatchTimes {
    const { scope, isCountable } = this;
    scope.work.spendOnBatch(batch.length * this.#parts);
    const read = (): BatchTimes => {
      const times = new Float64Array(batch.length);
      scope.batch = batch;
      scope.reporting = false;
      for (scope.row = 0; scope.row < times.length; scope.row++) times[scope.row] = this.ofRow();
      scope.reporting = true;
      return new BatchTimes(times);
    };
    const all = this.#sharingKey === undefined ? read() : batch.derived(this.#sharingKey, read);
    return isCountable(-all.extent) ? all : new BatchTimes(all.times.map((time) => (isCountable(time) ? time : NaN)));
  }
}
