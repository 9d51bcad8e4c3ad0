import { ColumnPath, type Batch, type Column } from '#batch';
import type { Expr } from '#plan';

/** Strips calls of `data()`, which only take the values of their operand. */
export function withoutData(expr: Expr): Expr {
  return expr.kind === 'call' && expr.name === 'data' ? withoutData(expr.operands[0]) : expr;
}

/** The column of a plain path from the item. With `valuesSuffice`, the path may also be inside `data()`. */
export function columnPathOf(expr: Expr, valuesSuffice: boolean): ColumnPath | undefined {
  if (valuesSuffice && expr.kind === 'call' && expr.name === 'data') return columnPathOf(expr.operands[0], true);
  const steps = expr.kind === 'item' ? [] : expr.kind === 'path' && expr.input.kind === 'item' ? expr.steps : undefined;
  const isPlainPath = steps?.every((step) => step.predicates.length === 0 && step.leading === undefined);
  return steps && isPlainPath ? ColumnPath.of(steps) : undefined;
}

/** Like `columnPathOf`, but as a function that gets the column from a batch. */
export function columnOf(expr: Expr, valuesSuffice: boolean): ((batch: Batch) => Column) | undefined {
  const path = columnPathOf(expr, valuesSuffice);
  return path && ((batch) => path.columnIn(batch));
}

/** Splits a plain path from a variable into the variable and a path that is resolved once for each shape. */
export function pathInVariable(expr: Expr): [variable: number, path: ColumnPath] | undefined {
  if (expr.kind !== 'path' || expr.input.kind !== 'variable') return undefined;
  const isPlainPath = expr.steps.every(
    ({ axis, predicates, leading }) => axis === 'child' && !leading && predicates.length === 0,
  );
  return isPlainPath ? [expr.input.variable, ColumnPath.of(expr.steps)] : undefined;
}

/** Whether a double from a column's numeric view is all there is to know: not NaN, and not a rounded 64-bit id. */
export function isPlain(value: number): boolean {
  return Math.abs(value) <= Number.MAX_SAFE_INTEGER;
}
