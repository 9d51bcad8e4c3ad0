import { operandsOf, type Expr } from './expression.js';

/** A plan is stored with its variables written out, so a long name or string must count each time. */
const CHARACTERS_PER_PART = 100;
const known = new WeakMap<Expr, number>();

function charactersOf(expr: Expr): number {
  const lengthOf = ({ name = '', uri = '', prefix = '' }): number => name.length + uri.length + prefix.length;
  if (expr.kind === 'path') return expr.steps.reduce((sum, step) => sum + lengthOf(step), 0);
  if (expr.kind === 'catalog') return expr.label.length;
  if (expr.kind === 'column') return expr.name.length;
  if (expr.kind === 'plugin') return JSON.stringify(expr.use).length;
  if (expr.kind === 'element' || expr.kind === 'attribute') return lengthOf(expr.name);
  return expr.kind === 'literal' ? String(expr.value).length : 0;
}

/** An expression's size. An operand that is shared counts wherever it occurs, but is only visited once. */
export function partsOf(expr: Expr): number {
  let parts = known.get(expr);
  if (parts === undefined) {
    const own =
      1 + (expr.kind === 'path' ? expr.steps.length : 0) + Math.floor(charactersOf(expr) / CHARACTERS_PER_PART);
    parts = operandsOf(expr).reduce((sum, operand) => sum + partsOf(operand), own);
    known.set(expr, parts);
  }
  return parts;
}
