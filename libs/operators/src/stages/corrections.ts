import { BatchBuilder, shapeOf, type Shape } from '#batch';
import type { LogicalPlan } from '#plan';
import type { Awaitable, Operator, RowSelection } from '../core/operator.js';

/*
 * A time window's corrected row replaces an earlier row. A stage that treats each row by itself can pass it on, but one
 * with state would count both. So the row is marked, the mark goes wherever its results go, also into a view's stream,
 * and a stage with state refuses it.
 */

function isCorrection(shape: Shape): boolean {
  return shape.parent ? isCorrection(shape.parent) : shape.label.isCorrection === true;
}

function marked({ batch, rows }: RowSelection): RowSelection {
  const shapes = batch.shapes.map((shape) => shapeOf({ ...shape.outline(), isCorrection: true }));
  const builder = new BatchBuilder();
  for (let row = 0; row < batch.length; row++) {
    const shape = batch.shape(row);
    builder.copy(shape, batch.cells, batch.bases[row], shapes[batch.shapes.indexOf(shape)]);
    builder.endItem();
  }
  return { batch: builder.toBatch(batch.locate), rows };
}

/** Splits a selection into runs of rows that are all corrections, or all not. */
function runsOf({ batch, rows }: RowSelection): RowSelection[] {
  const runs: RowSelection[] = [];
  let start = 0;
  for (let end = 1; end <= rows.length; end++) {
    if (end < rows.length && isCorrection(batch.shape(rows[end])) === isCorrection(batch.shape(rows[start]))) continue;
    runs.push({ batch, rows: rows.subarray(start, end) });
    start = end;
  }
  return runs;
}

/** Wraps an operator that treats each row by itself, so that what it makes of a correction is marked as one. */
export function passingCorrections(operator: Operator): Operator {
  let runs: RowSelection[] = [];
  const more = (): Awaitable<RowSelection> | undefined => {
    const run = runs.pop();
    if (!run) return undefined;
    const output = operator.push(run);
    if (!isCorrection(run.batch.shape(run.rows[0]))) return output;
    return output instanceof Promise ? output.then(marked) : marked(output);
  };
  return {
    push(input) {
      if (input.rows.length === 0 || !input.batch.shapes.some(isCorrection)) return operator.push(input);
      runs = runsOf(input).reverse();
      return more() as Awaitable<RowSelection>;
    },
    more,
  };
}

/** Whether a stage's results depend on the rows before. */
export function hasState(stage: LogicalPlan): boolean {
  if (stage.kind === 'apply') return stage.use.signature.kind === 'operator' && !stage.use.signature.pure;
  return stage.kind === 'window' || stage.kind === 'join';
}

/** An operator that goes before a stage with state, and throws if a correction reaches it. */
export const REFUSE_CORRECTIONS: Operator = {
  push(input) {
    const { batch, rows } = input;
    const row = batch.shapes.some(isCorrection) ? rows.find((own) => isCorrection(batch.shape(own))) : undefined;
    if (row === undefined) return input;
    throw new Error(
      `a late item has corrected a time window whose earlier row this query has aggregated or joined already (${batch.locate(row)}); on the stream that the window reads, raise "lateness", or set "late" to "drop"`,
    );
  },
};
