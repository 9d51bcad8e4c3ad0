import { findExpr, fingerprint, mapOperands, type Expr } from './expression.js';
import { freeVariablesOf } from './variables.js';

/** Unlike a fingerprint, it tells variables apart that the expression doesn't bind itself. */
export function identityOf(expr: Expr): string {
  return `${fingerprint(expr)}${[...freeVariablesOf(expr)].join()}`;
}

/** Whether any of its names does. */
export function ignoresCase(expr: Expr): boolean {
  const isLoose = (part: Expr): part is Expr => part.kind === 'path' && part.steps.some(({ anyCase }) => anyCase);
  return findExpr(expr, isLoose) !== undefined;
}

function loosened(outer: Expr, foldsCase: boolean): Expr {
  if (outer.kind === 'call' && outer.name === 'data') return loosened(outer.operands[0], foldsCase);
  const expr = mapOperands(outer, (operand) => loosened(operand, foldsCase));
  if (expr.kind !== 'path' || !foldsCase) return expr;
  return {
    ...expr,
    steps: expr.steps.map((step) => ({ ...step, name: step.name?.toLowerCase(), anyCase: undefined })),
  };
}

/** Whether two expressions are the same but for `data()`, and for the letter case of names if one of them ignores that. */
export function isSameValue(a: Expr, b: Expr): boolean {
  const foldsCase = [a, b].some(ignoresCase);
  return identityOf(loosened(a, foldsCase)) === identityOf(loosened(b, foldsCase));
}
