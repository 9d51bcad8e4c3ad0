import { FUNCTIONS } from '#functions';
import {
  conjunctsOf,
  datasetsIn,
  dependsOn,
  dependsOnlyOn,
  isPure,
  mapOperands,
  positionIn,
  usesIn,
  type CatalogKey,
  type Expr,
  type ExprOf,
  type CatalogCone,
} from '#plan';
import { guarded, splitGuards } from '../expressions/build.js';
import { distanceBoundOf } from '../expressions/distance-bound.js';

function isOfRow(expr: Expr, variable: number): boolean {
  return dependsOnlyOn(expr, variable) && usesIn(expr).length === 0 && datasetsIn(expr).length === 0;
}

function isOfItem(expr: Expr, variable: number): boolean {
  return !dependsOn(expr, variable) && isPure(expr);
}

function nearOf(test: Expr, variable: number): CatalogCone | undefined {
  const [operands, radius] = distanceBoundOf(test) ?? [];
  if (!operands || !radius || usesIn(radius).length > 0) return undefined;
  const pairs = [[operands[0], operands[1]] as const, [operands[2], operands[3]] as const];
  const place = pairs.find((pair) => pair.every((angle) => isOfRow(angle, variable)));
  const centre = pairs.find((pair) => pair.every((angle) => isOfItem(angle, variable)));
  return place && centre && { variable, place, centre, radius };
}

function equalOf(test: Expr, variable: number): CatalogKey | undefined {
  if (test.kind !== 'compare' || test.operator !== '=') return undefined;
  const [key, value] = dependsOn(test.left, variable) ? [test.left, test.right] : [test.right, test.left];
  return isOfRow(key, variable) && isOfItem(value, variable) && usesIn(value).length === 0
    ? { variable, key, value }
    : undefined;
}

function isTruthValue(test: Expr): boolean {
  return test.kind === 'call'
    ? FUNCTIONS.get(test.name)?.returns === 'boolean'
    : ['compare', 'and', 'or', 'some'].includes(test.kind);
}

/** Gives a catalogue's rows an index for the tests, unless they have one or a selection on the way uses positions. */
function withIndex(rows: Expr, tests: readonly Expr[], variable: number): Expr {
  if (rows.kind === 'select') {
    const { test, variable: own } = rows.predicate;
    return isTruthValue(test) && !positionIn(test, own)
      ? { ...rows, input: withIndex(rows.input, tests, variable) }
      : rows;
  }
  if (rows.kind !== 'catalog' || rows.near || rows.equal || tests.some((test) => positionIn(test, variable)))
    return rows;
  const near = tests.map((test) => nearOf(test, variable)).find(Boolean);
  const equals = tests.flatMap((test) => equalOf(test, variable) ?? []);
  // A constant picks the same rows for every item, so a value of the item narrows them more.
  const equal = equals.find(({ value }) => !['literal', 'sequence'].includes(value.kind)) ?? equals.at(0);
  return near ? { ...rows, near } : equal ? { ...rows, equal } : rows;
}

function readsCatalog(rows: Expr): boolean {
  return rows.kind === 'catalog' || (rows.kind === 'select' && readsCatalog(rows.input));
}

/** Tests that are the same for all rows move before the loop, where they can skip it or become the stream's filter. */
function indexLoop(loop: ExprOf<'for' | 'some'>): Expr {
  const { variable, input, body } = loop;
  if (positionIn(body, variable)) return loop;
  if (loop.kind === 'some') return { ...loop, input: withIndex(input, conjunctsOf(body), variable) };
  const [tests, rest] = splitGuards(body);
  const before = tests.every(isPure) ? tests.filter((test) => !dependsOn(test, variable)) : [];
  const own = tests.filter((test) => !before.includes(test));
  return guarded(before, { ...loop, input: withIndex(input, own, variable), body: guarded(own, rest) });
}

/** Adds an index to each loop over a catalogue that bounds a distance or has an equality. The loop keeps its tests. */
export function indexCatalogs(outer: Expr): Expr {
  if (!datasetsIn(outer).some(({ kind }) => kind === 'catalog')) return outer;
  const expr = mapOperands(outer, indexCatalogs);
  if ((expr.kind === 'for' || expr.kind === 'some') && readsCatalog(expr.input)) return indexLoop(expr);
  if (expr.kind !== 'select' || !isTruthValue(expr.predicate.test)) return expr;
  const { test, variable } = expr.predicate;
  return { ...expr, input: withIndex(expr.input, conjunctsOf(test), variable) };
}
