import { textOf, type Batch } from '#batch';
import type { Expr } from '#plan';
import { compiler } from './expressions/compiler.js';
import { Scope } from './expressions/scope.js';
import { compileValue } from './expressions/values.js';
import { LeadingSteps } from './leading-steps.js';
import { Problems } from './problems.js';

/** A row's key as the text by which a window tells keys apart; "" if it has none. */
export function compileKey(key: Expr): (batch: Batch, row: number) => string {
  const value = compileValue(key, compiler);
  const scope = new Scope(new Problems(), new LeadingSteps());
  scope.reporting = false;
  return (batch, row) => {
    if (batch !== scope.batch) scope.work.startBatch();
    scope.batch = batch;
    scope.row = row;
    return textOf(value(scope));
  };
}
