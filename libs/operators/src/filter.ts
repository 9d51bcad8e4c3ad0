import { OUTCOMES } from '#functions';
import { conjunctsOf, partsOf, type Expr, type ExprOf } from '#plan';
import { columnOf, isPlain } from './expressions/columns.js';
import { compiler } from './expressions/compiler.js';
import type { Evaluate, Scope } from './expressions/scope.js';
import type { Operator, Selection } from './operator.js';

/** Writes the rows that pass to the start of `kept`, which may be `rows` itself, and returns their number. */
type Kernel = (scope: Scope, rows: Int32Array, kept: Int32Array) => number;

function rowByRow(holds: Evaluate<boolean>): Kernel {
  return (scope, rows, kept) => {
    let count = 0;
    for (const row of rows) {
      scope.row = row;
      if (holds(scope)) kept[count++] = row;
    }
    return count;
  };
}

/** A column against a constant, as one loop over its numeric view; `holds` decides the rows that the view can't. */
function columnAgainstBound(
  { operator, left, right }: ExprOf<'compare'>,
  holds: Evaluate<boolean>,
): Kernel | undefined {
  const isMirrored = left.kind === 'literal';
  const [column, constant] = isMirrored ? [columnOf(right, true), left] : [columnOf(left, true), right];
  if (!column || constant.kind !== 'literal' || typeof constant.value !== 'number' || !isPlain(constant.value))
    return undefined;
  const bound = constant.value;
  const [whenLess, whenEqual, whenGreater] = (isMirrored ? OUTCOMES[operator].toReversed() : OUTCOMES[operator]).map(
    Number,
  );
  return (scope, rows, kept) => {
    const numbers = column(scope.batch).numbers();
    let count = 0;
    for (let i = 0; i < rows.length; i++) {
      const row = rows[i];
      const value = numbers[row];
      kept[count] = row;
      if (Number.isNaN(value)) {
        scope.row = row;
        if (holds(scope)) count++;
      } else {
        // Without branches, which the processor would guess wrong for every other row.
        count += (+(value < bound) & whenLess) | (+(value > bound) & whenGreater) | (+(value === bound) & whenEqual);
      }
    }
    return count;
  };
}

function compileKernel(predicate: Expr): Kernel {
  const holds = compiler.truth(predicate);
  return (predicate.kind === 'compare' ? columnAgainstBound(predicate, holds) : undefined) ?? rowByRow(holds);
}

/** Narrows the selection conjunct by conjunct. */
export function createFilter(predicate: Expr, scope: Scope): Operator<Selection> {
  const kernels = conjunctsOf(predicate).map((conjunct) => [compileKernel(conjunct), partsOf(conjunct)] as const);
  return {
    push({ batch, rows }) {
      scope.batch = batch;
      const kept = new Int32Array(rows.length);
      for (const [kernel, parts] of kernels) {
        scope.work.spendOnBatch(rows.length * parts);
        if (rows.length > 0) rows = kept.subarray(0, kernel(scope, rows, kept));
      }
      return { batch, rows };
    },
  };
}
