import type { Batch, Shape } from '#batch';
import { oncePerObject } from '#common';
import { testedColumnsOf } from '#containment';
import { keepsAllColumns, keepsAllItems, WHOLE_STREAM, type Clock, type Sieve } from '#plan';
import { isOtherAngle } from '../expressions/angles.js';
import { compiler } from '../expressions/compiler.js';
import { RowScope } from '../expressions/scope.js';
import { compileNumeric } from '../expressions/values.js';
import { createFilter } from '../stages/filter.js';
import { createRearranger } from '../core/rearrange.js';
import { LeadingSteps } from '../core/leading-steps.js';
import { selectAll, type Operator, type RowSelection } from '../core/operator.js';
import { Grid } from '../window/grid.js';
import { declares, differsInCase, prune } from '../core/prune.js';

/** Picks the items and columns that a sieve asks for. In doubt it keeps an item, and lets the queries decide. */
export class SieveRunner {
  readonly #scope: RowScope;
  readonly #terms: readonly Operator<RowSelection>[];
  readonly #clocks: readonly ((batch: Batch, isRegular: readonly boolean[]) => void)[];
  readonly #rearrange: ReturnType<typeof createRearranger>;
  readonly #testedPaths: Sieve['columns'];
  #isKept = new Uint8Array();
  #passesAll: boolean;

  constructor(private readonly sieve: Sieve) {
    // An item with a bad value goes on, so that the subscriptions report it.
    this.#scope = new RowScope({ report: (_, __, row) => void (this.#isKept[row] = 1) });
    this.#terms = sieve.terms.map((operands) => createFilter({ kind: 'and', operands }, this.#scope));
    this.#clocks = sieve.clocks.map((clock) => this.#compileClock(clock));
    this.#testedPaths = testedColumnsOf(sieve);
    this.#passesAll = keepsAllItems(sieve);
    this.#rearrange = createRearranger((batch, row) => {
      const shape = batch.shape(row);
      return prune(shape, (this.#isRegular(shape) ? sieve : WHOLE_STREAM).columns);
    });
  }

  /** Returns the rows that pass. Only the `candidates` are tested, which a wider sieve may have picked. */
  select(batch: Batch, candidates = selectAll(batch).rows): Int32Array {
    if (this.#passesAll) return selectAll(batch).rows;
    try {
      this.#mark(batch, candidates);
    } catch {
      // A test has passed a limit or refused a value. That must fail only the query that the test came from.
      this.#passesAll = true;
      return selectAll(batch).rows;
    }
    const isKept = this.#isKept;
    return selectAll(batch).rows.filter((row) => isKept[row] === 1);
  }

  /** Returns the rows with only the sieve's columns. */
  prune(batch: Batch, rows = selectAll(batch).rows): Batch {
    return keepsAllColumns(this.sieve) ? batch.pick(rows) : (this.#rearrange({ batch, rows }) as Batch);
  }

  #mark(batch: Batch, candidates: Int32Array): void {
    const isRegular = batch.shapes.map((shape) => this.#isRegular(shape));
    const isKept = (this.#isKept = Uint8Array.from(batch.shapeIds, (id) => Number(!isRegular[id])));
    this.#scope.reporting = true;
    let rows = candidates;
    for (const term of this.#terms) {
      rows = rows.filter((row) => isKept[row] === 0);
      this.#scope.work.startBatch();
      for (const row of term.push({ batch, rows }).rows) isKept[row] = 1;
    }
    for (const keepTicks of this.#clocks) keepTicks(batch, isRegular);
  }

  /**
   * Keeps just enough dropped items that the latest time is right at each kept item, and at the batch's end. That is
   * how the stream's watermark travels through a flow.
   */
  #compileClock({ time, step }: Clock): (batch: Batch, isRegular: readonly boolean[]) => void {
    const scope = this.#scope;
    const timeOf = compileNumeric(time, compiler);
    const grid = new Grid(step, step);
    return (batch, isRegular) => {
      const isKept = this.#isKept;
      scope.work.startBatch();
      scope.batch = batch;
      scope.reporting = false;
      let latest = -Infinity;
      let tick = -1;
      for (let row = 0; row < batch.length; row++) {
        scope.row = row;
        const value = isRegular[batch.shapeIds[row]] ? Number(timeOf(scope)) : NaN;
        const counts = grid.covers(value);
        // A time that is too large for this step is kept, since a window with a larger step may count it.
        if (!counts && Number.isFinite(value)) isKept[row] = 1;
        if (isKept[row] === 1) {
          if (tick >= 0 && !(counts && value >= latest)) isKept[tick] = 1;
          tick = -1;
        } else if (counts && value > latest) tick = row;
        if (counts && value > latest) latest = value;
      }
      if (tick >= 0) isKept[tick] = 1;
    };
  }

  /**
   * Whether the sieve can judge the items of a shape. It has SQL's names in one spelling, so an item must not have
   * another. A box of comparisons stands in for the cones inside it, which holds only for positions in degrees.
   */
  readonly #isRegular = oncePerObject(
    (shape: Shape) =>
      !this.#testedPaths.some((path) => differsInCase(shape, path) || declares(shape, path, isOtherAngle)) &&
      this.sieve.steps.every((step) => new LeadingSteps().namesItem(shape, step) === !step.leading?.needsValue),
  );
}
