import { operandsOf, type Expr } from './expression.js';

/** A plan is stored with its variables written out, so a long name or string must count each time. */
const CHARACTERS_PER_PART = 100;
/** A smaller expression is gone through more quickly than it is remembered. */
const REMEMBERED_PARTS_MIN = 64;
const known = new WeakMap<Expr, number>();

function lengthOf({ name = '', uri = '', prefix = '' }): number {
  return name.length + uri.length + prefix.length;
}

function charactersOf(expr: Expr): number {
  if (expr.kind === 'path') return expr.steps.reduce((sum, step) => sum + lengthOf(step), 0);
  if (expr.kind === 'catalog') return expr.label.length;
  if (expr.kind === 'column') return expr.name.length;
  if (expr.kind === 'plugin') return JSON.stringify(expr.use).length;
  if (expr.kind === 'element' || expr.kind === 'attribute') return lengthOf(expr.name);
  return expr.kind === 'literal' && typeof expr.value === 'string' ? expr.value.length : 0;
}

/** An expression's size. An operand that is shared counts wherever it occurs, but a large one is only visited once. */
export function partsOf(expr: Expr): number {
  let parts = known.get(expr);
  if (parts === undefined) {
    parts = 1 + (expr.kind === 'path' ? expr.steps.length : 0) + Math.floor(charactersOf(expr) / CHARACTERS_PER_PART);
    for (const operand of operandsOf(expr)) parts += partsOf(operand);
    if (parts >= REMEMBERED_PARTS_MIN) known.set(expr, parts);
  }
  return parts;
}

/** Makes a search for what an expression and all below it hold, operands first. A large one is only visited once. */
export function gathering<Found>(heldBy: (expr: Expr) => Found | undefined): (expr: Expr) => readonly Found[] {
  const remembered = new WeakMap<Expr, readonly Found[]>();
  const walk = (expr: Expr, found: Found[]): Found[] => {
    for (const operand of operandsOf(expr)) walk(operand, found);
    const own = heldBy(expr);
    if (own !== undefined) found.push(own);
    return found;
  };
  const search = (expr: Expr): readonly Found[] => {
    if (partsOf(expr) < REMEMBERED_PARTS_MIN) return walk(expr, []);
    if (!remembered.has(expr)) {
      const own = heldBy(expr);
      remembered.set(expr, [...new Set([...operandsOf(expr).flatMap(search), ...(own === undefined ? [] : [own])])]);
    }
    return remembered.get(expr) as readonly Found[];
  };
  return search;
}
