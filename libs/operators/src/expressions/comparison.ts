import { isNumeric } from '#batch';
import { compareValues, OUTCOMES } from '#functions';
import type { Expr, ExprOf } from '#plan';
import { columnOf, isPlain } from './columns.js';
import type { Compiler, Evaluate } from './scope.js';
import { compileNumeric, compileValues, notANumber, reporter } from './values.js';

function isOneNumber(expr: Expr): boolean {
  return expr.kind === 'arithmetic' || (expr.kind === 'literal' && typeof expr.value === 'number');
}

/** True if any pair of values compares as asked. */
function compileGeneral(expr: ExprOf<'compare'>, compiler: Compiler): Evaluate<boolean> {
  const [left, right] = [compileValues(expr.left, compiler), compileValues(expr.right, compiler)];
  const outcomes = OUTCOMES[expr.operator];
  const [leftIsNoNumber, rightIsNoNumber] = [notANumber(expr.left), notANumber(expr.right)];
  const noTruthValue = reporter(expr, 'compares a truth value with other text, and is false');
  return (scope) => {
    const lefts = left(scope);
    const rights = right(scope);
    for (const a of lefts) {
      for (const b of rights) {
        const order = compareValues(a, b);
        if (outcomes[order + 1]) return true;
        if (!Number.isNaN(order)) continue;
        if (isNumeric(b)) leftIsNoNumber(scope, a);
        else if (isNumeric(a)) rightIsNoNumber(scope, b);
        else noTruthValue(scope, typeof a === 'boolean' ? b : a);
      }
    }
    return false;
  };
}

/** An operand as a double, NaN where that would not tell the whole story. */
function compileQuickly(expr: Expr, compiler: Compiler): Evaluate<number> | undefined {
  const column = columnOf(expr, true);
  if (column) return (scope) => column(scope.batch).numbers()[scope.row];
  if (!isOneNumber(expr)) return undefined;
  const numeric = compileNumeric(expr, compiler);
  return (scope) => Number(numeric(scope));
}

export function compileComparison(expr: ExprOf<'compare'>, compiler: Compiler): Evaluate<boolean> {
  const general = compileGeneral(expr, compiler);
  // Two columns may be declared strings, which compare as text even if they look like numbers.
  if (!isOneNumber(expr.left) && !isOneNumber(expr.right)) return general;
  const [left, right] = [compileQuickly(expr.left, compiler), compileQuickly(expr.right, compiler)];
  if (!left || !right) return general;
  const [whenLess, whenEqual, whenGreater] = OUTCOMES[expr.operator];
  return (scope) => {
    const a = left(scope);
    const b = right(scope);
    if (a < b) return whenLess;
    if (a > b) return whenGreater;
    return a === b && isPlain(a) ? whenEqual : general(scope);
  };
}
