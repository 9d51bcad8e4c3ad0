import { float32, isFloat32, Node, type Item, type Numeric } from '#batch';
import type { Expr } from '#plan';
import { columnOf, pathInVariable } from './columns.js';
import type { Evaluate } from './scope.js';

/** The operand of `abs` or of a sign, which keep a number's precision. All other arithmetic is done in doubles. */
export function signedOperandOf(expr: Expr): Expr | undefined {
  if (expr.kind === 'call') return expr.name === 'abs' || expr.name === 'data' ? expr.operands[0] : undefined;
  if (expr.kind !== 'arithmetic' || expr.operator !== '*' || expr.left.kind !== 'literal') return undefined;
  return expr.left.value === 1 || expr.left.value === -1 ? expr.right : undefined;
}

/** Whether the one number that `compileNumeric` gives for an expression is a 32-bit float. Undefined if it never is. */
export function compileIsFloat32(expr: Expr): Evaluate<boolean> | undefined {
  if (expr.kind === 'call' && expr.name === 'sql:real') return () => true;
  const column = columnOf(expr, true);
  if (column) return ({ batch, row }) => column(batch).isFloat32(row);
  const [variable, path] = expr.kind === 'variable' ? [expr.variable] : (pathInVariable(expr) ?? []);
  if (variable === undefined) {
    const operand = signedOperandOf(expr);
    return operand && compileIsFloat32(operand);
  }
  return ({ variables }) => {
    const from = variables[variable];
    if (!(from instanceof Node)) return false;
    const leaf = (path ? path.resolve(from.shape).at(0) : from.shape)?.leaf;
    return leaf !== undefined && isFloat32(leaf);
  };
}

/** Compiles a computed number to a sequence, which is empty if the number is missing. */
export function numberAsItems(expr: Expr, numeric: Evaluate<Numeric>): Evaluate<readonly Item[]> {
  const hasFloat32 = compileIsFloat32(expr);
  return (scope) => {
    const number = numeric(scope);
    if (Number.isNaN(number)) return [];
    return [hasFloat32?.(scope) ? float32(Number(number)) : number];
  };
}
