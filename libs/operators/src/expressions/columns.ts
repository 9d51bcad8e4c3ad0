import { ColumnPath, type Batch, type Column } from '#batch';
import type { Expr } from '#plan';

/** The column that holds an expression's nodes, if it is a plain path from the item or the values at one. */
export function columnOf(expr: Expr, valuesSuffice: boolean): ((batch: Batch) => Column) | undefined {
  if (valuesSuffice && expr.kind === 'call' && expr.name === 'data') return columnOf(expr.operands[0], true);
  const steps = expr.kind === 'item' ? [] : expr.kind === 'path' && expr.input.kind === 'item' ? expr.steps : undefined;
  if (!steps?.every((step) => step.predicates.length === 0 && step.leading === undefined)) return undefined;
  const path = new ColumnPath(steps);
  let current: { batch: Batch; column: Column } | undefined;
  return (batch) => {
    if (current?.batch !== batch) current = { batch, column: batch.column(path) };
    return current.column;
  };
}

/** For a plain path from a variable, which is then resolved once for each shape. */
export function pathInVariable(expr: Expr): [variable: number, path: ColumnPath] | undefined {
  if (expr.kind !== 'path' || expr.input.kind !== 'variable') return undefined;
  const isPlainPath = expr.steps.every(
    ({ axis, predicates, leading }) => axis === 'child' && !leading && predicates.length === 0,
  );
  return isPlainPath ? [expr.input.variable, new ColumnPath(expr.steps)] : undefined;
}

/** Whether a double from a column's numeric view is all there is to know: not NaN, and not a rounded 64-bit id. */
export function isPlain(value: number): boolean {
  return Math.abs(value) <= Number.MAX_SAFE_INTEGER;
}
