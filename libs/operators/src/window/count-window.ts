import type { Window, WindowSpec } from '#plan';
import type { Scope } from '../expressions/scope.js';
import type { Selection } from '../operator.js';
import type { StateEntries } from '../state.js';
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

  push({ batch, rows }: Selection): Selection {
    const grid = this.#grid;
    this.scope.batch = batch;
    for (const row of rows) {
      this.scope.row = row;
      const lane = this.laneOfRow();
      if (!lane) continue;
      const first = Math.max(0, grid.lastEndedBy(lane.count) + 1);
      const last = grid.lastStartedBy(lane.count);
      if (first <= last) this.addRow(lane, first, last);
      if (++lane.count === grid.end(first))
        this.emit(lane, grid.start(first) * this.#itemsPerRow, grid.end(first) * this.#itemsPerRow);
    }
    return this.output.take();
  }
}
