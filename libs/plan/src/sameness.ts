import { containsExpr, fingerprint, mapOperands, type Expr } from './expression.js';
import { freeVariablesOf } from './variables.js';

/** Gives a key for an expression that, unlike its fingerprint, tells its free variables apart. */
export function identityOf(expr: Expr): string {
  return `${fingerprint(expr)}${[...freeVariablesOf(expr)].join()}`;
}

/** Whether any step in the expression matches names regardless of letter case. */
export function ignoresCase(expr: Expr): boolean {
  return containsExpr(expr, (part) => part.kind === 'path' && part.steps.some(({ anyCase }) => anyCase));
}

function loosened(outer: Expr, foldsCase: boolean): Expr {
  if (outer.kind === 'call' && outer.name === 'data') return loosened(outer.operands[0], foldsCase);
  const expr = mapOperands(outer, (operand) => loosened(operand, foldsCase));
  if (expr.kind !== 'path' || !foldsCase) return expr;
  const steps = expr.steps.map((step) => ({ ...step, name: step.name?.toLowerCase(), anyCase: undefined }));
  return { ...expr, steps };
}

/** Whether two expressions are the same, apart from `data()`, and apart from letter case if either ignores that. */
export function isSameValue(a: Expr, b: Expr): boolean {
  const foldsCase = [a, b].some(ignoresCase);
  return identityOf(loosened(a, foldsCase)) === identityOf(loosened(b, foldsCase));
}
