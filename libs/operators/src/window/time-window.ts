import type { Numeric } from '#batch';
import { partsOf, type Window, type WindowSpec } from '#plan';
import { compiler } from '../expressions/compiler.js';
import type { Evaluate, Scope } from '../expressions/scope.js';
import { compileNumeric, reporter } from '../expressions/values.js';
import type { Selection } from '../operator.js';
import type { StateEntries } from '../state.js';
import { Grid } from './grid.js';
import { Schedule } from './schedule.js';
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
    this.#lateness = lateness;
    this.#reportUntimed = reporter(time, 'is missing or out of range, so the item is in no window');
    this.#reportLate = reporter(
      time,
      "came too late for a window that had closed; sort the items or raise the stream's lateness",
    );
  }

  push({ batch, rows }: Selection): Selection {
    const { scope, clock } = this;
    const [grid, closings] = [this.#grid, this.#closings];
    scope.work.spendOnBatch(batch.length * this.#timeParts);
    scope.batch = batch;
    for (let row = 0, next = 0; row < batch.length; row++) {
      const isSelected = rows[next] === row;
      if (isSelected) next++;
      scope.row = row;
      scope.reporting = isSelected;
      const time = Number(this.#time(scope));
      if (!grid.covers(time)) {
        this.#reportUntimed(scope);
        continue;
      }
      if (time >= closings.end(clock.closed + 1) && grid.covers(time - this.#lateness))
        this.#closeUpTo(closings.lastEndedBy(time));
      if (isSelected) this.#add(time);
    }
    scope.reporting = true;
    return this.output.take();
  }

  end(): Selection {
    this.#closeUpTo(Number.MAX_SAFE_INTEGER);
    return this.output.take();
  }

  #add(time: number): void {
    const first = this.#grid.lastEndedBy(time) + 1;
    const last = this.#grid.lastStartedBy(time);
    if (first > last) return;
    const { closed } = this.clock;
    if (first <= closed) this.#reportLate(this.scope, time);
    const lane = last > closed ? this.laneOfRow() : undefined;
    if (!lane) return;
    lane.next = Math.max(lane.next, closed + 1);
    const { nextWindow } = lane;
    this.addRow(lane, first, last);
    if (lane.nextWindow !== nextWindow) this.#schedule.add(lane);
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
