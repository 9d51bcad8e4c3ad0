import { textOf, type Batch } from '#batch';
import type { Expr } from '#plan';
import { compiler } from './compiler.js';
import { RowScope } from './scope.js';
import { compileValue, compileValues } from './values.js';
import { Problems } from '../core/problems.js';

/** Evaluates an expression on single rows, outside any query, and reports no problems. */
function onRows<Value>(evaluate: (scope: RowScope) => Value): (batch: Batch, row: number) => Value {
  const scope = new RowScope(new Problems());
  scope.reporting = false;
  return (batch, row) => {
    if (batch !== scope.batch) scope.work.startBatch();
    scope.batch = batch;
    scope.row = row;
    return evaluate(scope);
  };
}

/** Compiles to a row's key, as the text by which a window tells keys apart. A missing key is "". */
export function compileKey(key: Expr): (batch: Batch, row: number) => string {
  const value = compileValue(key, compiler);
  return onRows((scope) => textOf(value(scope)));
}

/** Compiles to the text of each value that an expression has on a row. */
export function compileTexts(expr: Expr): (batch: Batch, row: number) => string[] {
  const values = compileValues(expr, compiler);
  return onRows((scope) => values(scope).map((value) => textOf(value)));
}
