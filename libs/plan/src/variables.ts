import { oncePerObject } from '#common';
import { findExpr, operandsOf, type Expr, type ExprOf } from './expression.js';

/** This number stands for the operator's current row in a set of free variables. */
const THE_ITEM = 0;

export function variablesBoundBy(expr: Expr): number[] {
  switch (expr.kind) {
    case 'for':
    case 'some':
    case 'sort':
      return [expr.variable];
    case 'select':
      return [expr.predicate.variable];
    case 'catalog':
      return [expr.near ?? expr.equal].flatMap((index) => index?.variable ?? []);
    case 'path':
      return operandsOf(expr).length === 1
        ? []
        : expr.steps.flatMap((step) => step.predicates.map(({ variable }) => variable));
    default:
      return [];
  }
}

export const freeVariablesOf = oncePerObject((expr: Expr): ReadonlySet<number> => {
  const free = new Set<number>(operandsOf(expr).flatMap((operand) => [...freeVariablesOf(operand)]));
  for (const variable of variablesBoundBy(expr)) free.delete(variable);
  if (expr.kind === 'item' || expr.kind === 'item-named') free.add(THE_ITEM);
  if (expr.kind === 'variable' || expr.kind === 'position' || expr.kind === 'last') free.add(expr.variable);
  return free;
});

export function dependsOn(expr: Expr, variable: number): boolean {
  return freeVariablesOf(expr).has(variable);
}

/** Whether the expression depends on this variable, and neither on another one nor on the item. */
export function dependsOnlyOn(expr: Expr, variable: number): boolean {
  return dependsOn(expr, variable) && freeVariablesOf(expr).size === 1;
}

/** Finds where the expression asks for the variable's position, or for the number of its values. */
export function positionIn(expr: Expr, variable: number): ExprOf<'position' | 'last'> | undefined {
  const isPosition = (part: Expr): part is ExprOf<'position' | 'last'> =>
    (part.kind === 'position' || part.kind === 'last') && part.variable === variable;
  return findExpr(expr, isPosition);
}
