import type { Numeric } from '#batch';
import type { Window, WindowSpec } from '#plan';
import { compiler } from '../expressions/compiler.js';
import type { Evaluate, Scope } from '../expressions/scope.js';
import { compileNumeric, reporter } from '../expressions/values.js';
import type { Selection } from '../operator.js';
import type { StateEntries } from '../state.js';
import { Grid } from './grid.js';
import { WindowOperator } from './window-operator.js';

/**
 * Closes a window when the source's time, less the allowed lateness, reaches its end. Every row of the source moves
 * that clock, also those that the query's filters dropped, so that a selective query's windows close on time.
 */
export class TimeWindow extends WindowOperator {
  readonly #grid: Grid;
  readonly #time: Evaluate<Numeric>;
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
    const grid = this.#grid;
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
      const watermark = time - this.#lateness;
      if (watermark >= grid.end(clock.closed + 1) && grid.covers(watermark))
        this.#closeUpTo(grid.lastEndedBy(watermark));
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
    this.addRow(lane, first, last);
  }

  #closeUpTo(closed: number): void {
    this.clock.closed = closed;
    for (let due = this.lanes.due(closed); due.length > 0; due = due.filter((lane) => lane.nextWindow <= closed)) {
      const index = due.reduce((earliest, lane) => Math.min(earliest, lane.nextWindow), Infinity);
      for (const lane of due.filter(({ nextWindow }) => nextWindow === index)) {
        this.emit(lane, this.#grid.start(index), this.#grid.end(index));
        this.lanes.settle(lane);
      }
    }
  }
}
