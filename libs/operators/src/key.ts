import { textOf, type Batch } from '#batch';
import type { Expr } from '#plan';
import { compiler } from './expressions/compiler.js';
import { Scope } from './expressions/scope.js';
import { compileValue, compileValues } from './expressions/values.js';
import { Problems } from './problems.js';

/** Evaluates on single rows, outside any query, and reports no problems. */
function onRows<Value>(evaluate: (scope: Scope) => Value): (batch: Batch, row: number) => Value {
  const scope = new Scope(new Problems());
  scope.reporting = false;
  return (batch, row) => {
    if (batch !== scope.batch) scope.work.startBatch();
    scope.batch = batch;
    scope.row = row;
    return evaluate(scope);
  };
}

/** A row's key as the text by which a window tells keys apart; "" if it has none. */
export function compileKey(key: Expr): (batch: Batch, row: number) => string {
  const value = compileValue(key, compiler);
  return onRows((scope) => textOf(value(scope)));
}

/** The text of each value that an expression has on a row. */
export function compileTexts(expr: Expr): (batch: Batch, row: number) => string[] {
  const values = compileValues(expr, compiler);
  return onRows((scope) => values(scope).map((value) => textOf(value)));
}
