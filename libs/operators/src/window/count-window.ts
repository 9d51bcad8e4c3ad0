import type { Window, WindowSpec } from '#plan';
import type { RowScope } from '../expressions/scope.js';
import type { RowSelection, StateEntries } from '../core/operator.js';
import { Grid } from './grid.js';
import { WindowOperator } from './window-operator.js';

/** A window over a number of items. Each is emitted with its last item, and an incomplete one gives no result. */
export class CountWindow extends WindowOperator {
  /** The windows' bounds, counted in input rows. A row is an item, or a pane of several. */
  readonly #grid: Grid;
  readonly #itemsPerRow: number;

  constructor(
    plan: Window,
    { size, step, pane = 1 }: WindowSpec & { over: 'count' },
    scope: RowScope,
    saved?: StateEntries,
  ) {
    super(plan, scope, saved);
    this.#grid = new Grid(size / pane, step / pane);
    this.#itemsPerRow = pane;
  }

  push(input: RowSelection): RowSelection {
    const grid = this.#grid;
    const { batch, rows } = input;
    const feed = this.slices.over(input);
    this.scope.batch = batch;
    for (let at = 0, run = 1; at < rows.length; at += run) {
      this.scope.row = rows[at];
      const group = this.groupOfRow();
      if (!group) continue;
      const first = Math.max(0, grid.lastEndedBy(group.count) + 1);
      const last = grid.lastStartedBy(group.count);
      if (feed) run = Math.min(Math.min(grid.end(first), grid.start(last + 1)) - group.count, rows.length - at);
      if (first <= last && feed) this.addRun(group, first, last, feed, at, at + run);
      else if (first <= last) this.addRow(group, first, last);
      if ((group.count += run) === grid.end(first))
        this.emit(group, grid.start(first) * this.#itemsPerRow, grid.end(first) * this.#itemsPerRow);
    }
    return this.output.take();
  }
}
