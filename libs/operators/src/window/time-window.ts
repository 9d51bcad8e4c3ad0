import type { Batch, Numeric } from '#batch';
import { fingerprint, partsOf, type Window, type WindowSpec } from '#plan';
import { columnPathOf } from '../expressions/columns.js';
import { compiler } from '../expressions/compiler.js';
import type { Evaluate, Scope } from '../expressions/scope.js';
import { compileNumeric, reporter } from '../expressions/values.js';
import type { Selection } from '../operator.js';
import { isShareable } from '../sharing.js';
import type { StateEntries } from '../state.js';
import { BatchTimes } from './batch-times.js';
import { Grid } from './grid.js';
import { Schedule } from './schedule.js';
import type { FeedRun } from './shared-slices.js';
import { WindowOperator } from './window-operator.js';

/**
 * Closes a window when the source's time, less the allowed lateness, reaches its end. Every row of the source moves
 * that clock, also those that the query's filters dropped, so that a selective query's windows close on time.
 */
export class TimeWindow extends WindowOperator {
  readonly #grid: Grid;
  /** Its windows end when those of the grid close. */
  readonly #closings: Grid;
  readonly #schedule = new Schedule();
  readonly #time: Evaluate<Numeric>;
  readonly #timeParts: number;
  readonly #timeKey: string | undefined;
  /** Reading a time that is there has nothing to report. */
  readonly #isTimePlain: boolean;
  readonly #lateness: number;
  readonly #reportUntimed: ReturnType<typeof reporter>;
  readonly #reportLate: ReturnType<typeof reporter>;

  constructor(
    plan: Window,
    { size, step, time, lateness }: WindowSpec & { over: 'time' },
    scope: Scope,
    saved?: StateEntries,
  ) {
    super(plan, scope, saved);
    this.#grid = new Grid(size, step);
    this.#closings = new Grid(size, step, lateness);
    for (const lane of this.lanes.all()) this.#schedule.add(lane);
    this.#timeParts = partsOf(time);
    this.#time = compileNumeric(time, compiler);
    this.#timeKey = isShareable(time) ? `times ${fingerprint(time)}` : undefined;
    this.#isTimePlain = columnPathOf(time, true) !== undefined;
    this.#lateness = lateness;
    this.#reportUntimed = reporter(time, 'is missing or out of range, so the item is in no window');
    this.#reportLate = reporter(
      time,
      "came too late for a window that had closed; sort the items or raise the stream's lateness",
    );
  }

  push(input: Selection): Selection {
    const [{ scope }, { batch, rows }] = [this, input];
    scope.work.spendOnBatch(batch.length * this.#timeParts);
    scope.batch = batch;
    const times = this.#timesOf(batch);
    const feed = times.isInOrder && this.#isTimePlain ? this.slices.over(input) : undefined;
    for (let at = 0; at < rows.length;) {
      scope.row = rows[at];
      this.#tick(times.latest[scope.row]);
      at = this.#add(rows, at, times, feed);
    }
    if (batch.length > 0) this.#tick(times.latest[batch.length - 1]);
    return this.output.take();
  }

  end(): Selection {
    this.#closeUpTo(Number.MAX_SAFE_INTEGER);
    return this.output.take();
  }

  /** Without those that are too large for this window to count. */
  #timesOf(batch: Batch): BatchTimes {
    const { scope } = this;
    const read = (): BatchTimes => {
      const times = new Float64Array(batch.length);
      scope.reporting = false;
      for (scope.row = 0; scope.row < times.length; scope.row++) times[scope.row] = Number(this.#time(scope));
      scope.reporting = true;
      return new BatchTimes(times);
    };
    const all = this.#timeKey === undefined ? read() : batch.derived(this.#timeKey, read);
    const counts = (time: number): boolean => this.#grid.covers(time) && this.#grid.covers(time - this.#lateness);
    return counts(-all.extent) ? all : new BatchTimes(all.times.map((time) => (counts(time) ? time : NaN)));
  }

  #tick(latest: number): void {
    if (latest > -Infinity && latest >= this.#closings.end(this.clock.closed + 1))
      this.#closeUpTo(this.#closings.lastEndedBy(latest));
  }

  /** Adds the row at a place, and with `feed` the next ones that are in the same windows. Returns the place after them. */
  #add(rows: Int32Array, at: number, times: BatchTimes, feed: FeedRun | undefined): number {
    const [grid, { closed }, time] = [this.#grid, this.clock, Number(this.#time(this.scope))];
    if (!grid.covers(time)) return (this.#reportUntimed(this.scope), at + 1);
    const first = grid.lastEndedBy(time) + 1;
    const last = grid.lastStartedBy(time);
    if (first > last) return at + 1;
    if (first <= closed) this.#reportLate(this.scope, time);
    const lane = last > closed ? this.laneOfRow() : undefined;
    if (!lane) return at + 1;
    lane.next = Math.max(lane.next, closed + 1);
    const { nextWindow } = lane;
    let end = at + 1;
    if (feed && first > closed) {
      end = times.placeOf(Math.min(grid.end(first), grid.start(last + 1), this.#closings.end(closed + 1)), rows, at);
      this.addRun(lane, first, last, feed, at, end);
    } else this.addRow(lane, first, last);
    if (lane.nextWindow !== nextWindow) this.#schedule.add(lane);
    return end;
  }

  #closeUpTo(closed: number): void {
    this.clock.closed = closed;
    for (let lane; (lane = this.#schedule.takeDue(closed));) {
      const index = lane.nextWindow;
      this.emit(lane, this.#grid.start(index), this.#grid.end(index));
      this.lanes.settle(lane);
      if (lane.nextWindow !== Infinity) this.#schedule.add(lane);
    }
  }
}
