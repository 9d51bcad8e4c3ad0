import type { Window, WindowSpec } from '#plan';
import type { Scope } from '../expressions/scope.js';
import type { Selection, StateEntries } from '../operator.js';
import { Grid } from './grid.js';
import { WindowOperator } from './window-operator.js';

/** Emits each window with its last item. Incomplete ones give no result. */
export class CountWindow extends WindowOperator {
  /** In rows. */
  readonly #grid: Grid;
  readonly #itemsPerRow: number;

  constructor(
    plan: Window,
    { size, step, pane = 1 }: WindowSpec & { over: 'count' },
    scope: Scope,
    saved?: StateEntries,
  ) {
    super(plan, scope, saved);
    this.#grid = new Grid(size / pane, step / pane);
    this.#itemsPerRow = pane;
  }

  push(input: Selection): Selection {
    const grid = this.#grid;
    const { batch, rows } = input;
    const feed = this.slices.over(input);
    this.scope.batch = batch;
    for (let at = 0, run = 1; at < rows.length; at += run) {
      this.scope.row = rows[at];
      const lane = this.laneOfRow();
      if (!lane) continue;
      const first = Math.max(0, grid.lastEndedBy(lane.count) + 1);
      const last = grid.lastStartedBy(lane.count);
      if (feed) run = Math.min(Math.min(grid.end(first), grid.start(last + 1)) - lane.count, rows.length - at);
      if (first <= last && feed) this.addRun(lane, first, last, feed, at, at + run);
      else if (first <= last) this.addRow(lane, first, last);
      if ((lane.count += run) === grid.end(first))
        this.emit(lane, grid.start(first) * this.#itemsPerRow, grid.end(first) * this.#itemsPerRow);
    }
    return this.output.take();
  }
}
