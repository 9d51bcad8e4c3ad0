import { operandsOf, type Expr, type QualifiedName } from './expression.js';

/** A plan is stored with its variables written out, so a long name or string must count each time. */
const CHARACTERS_PER_PART = 100;
/** Results are cached only for expressions of at least this size. Walking a smaller one is quicker than caching. */
const REMEMBERED_PARTS_MIN = 64;
const known = new WeakMap<Expr, number>();

function lengthOf({ name, uri, prefix }: Partial<QualifiedName>): number {
  return (name?.length ?? 0) + (uri?.length ?? 0) + (prefix?.length ?? 0);
}

function charactersOf(expr: Expr): number {
  if (expr.kind === 'path') return expr.steps.reduce((sum, step) => sum + lengthOf(step), 0);
  if (expr.kind === 'catalog') return expr.label.length;
  if (expr.kind === 'column') return expr.name.length;
  if (expr.kind === 'plugin') return JSON.stringify(expr.use).length;
  if (expr.kind === 'element' || expr.kind === 'attribute') return lengthOf(expr.name);
  return expr.kind === 'literal' && typeof expr.value === 'string' ? expr.value.length : 0;
}

/** Counts the parts of an expression's top node, without its operands. */
export function ownPartsOf(expr: Expr): number {
  return 1 + (expr.kind === 'path' ? expr.steps.length : 0) + Math.floor(charactersOf(expr) / CHARACTERS_PER_PART);
}

/** Measures an expression in parts. A shared operand counts wherever it occurs, but a large one is walked only once. */
export function partsOf(expr: Expr): number {
  let parts = known.get(expr);
  if (parts === undefined) {
    parts = ownPartsOf(expr);
    for (const operand of operandsOf(expr)) parts += partsOf(operand);
    if (parts >= REMEMBERED_PARTS_MIN) known.set(expr, parts);
  }
  return parts;
}

/** Makes a function that lists what `heldBy` finds in an expression, operands first. Large parts are walked once. */
export function makeCollector<Found>(heldBy: (expr: Expr) => Found | undefined): (expr: Expr) => readonly Found[] {
  const remembered = new WeakMap<Expr, readonly Found[]>();
  let room = 0;
  /** Returns false, and gives up, if the expression turns out to be large. */
  const walk = (expr: Expr, found: Found[]): boolean => {
    if (--room < 0) return false;
    for (const operand of operandsOf(expr)) if (!walk(operand, found)) return false;
    const own = heldBy(expr);
    if (own !== undefined) found.push(own);
    return true;
  };
  const search = (expr: Expr): readonly Found[] => {
    const found: Found[] = [];
    room = REMEMBERED_PARTS_MIN;
    if (!remembered.has(expr) && walk(expr, found)) return found;
    if (!remembered.has(expr)) {
      const own = heldBy(expr);
      remembered.set(expr, [...new Set([...operandsOf(expr).flatMap(search), ...(own === undefined ? [] : [own])])]);
    }
    return remembered.get(expr) as readonly Found[];
  };
  return search;
}
