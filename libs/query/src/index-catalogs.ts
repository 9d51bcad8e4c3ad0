import { FUNCTIONS } from '#functions';
import {
  conjunctsOf,
  datasetsIn,
  dependsOn,
  dependsOnlyOn,
  EMPTY,
  isEmpty,
  mapOperands,
  positionIn,
  usesIn,
  type Expr,
  type ExprOf,
  type Near,
} from '#plan';

const ZERO: Expr = { kind: 'literal', value: 0 };
/** Infinity, which JSON can't hold. */
const NO_BOUND: Expr = { kind: 'call', name: 'xs:double', operands: [{ kind: 'literal', value: 'INF' }] };

/** The tests that guard all of a loop's body, and what they guard. */
function splitGuards(body: Expr): [tests: Expr[], rest: Expr] {
  if (body.kind !== 'if' || !isEmpty(body.otherwise)) return [[], body];
  const [tests, rest] = splitGuards(body.then);
  return [[...conjunctsOf(body.condition), ...tests], rest];
}

function guarded(operands: readonly Expr[], then: Expr): Expr {
  if (operands.length === 0) return then;
  return {
    kind: 'if',
    condition: operands.length === 1 ? operands[0] : { kind: 'and', operands },
    then,
    otherwise: EMPTY,
  };
}

/** For `value <= bound`, the call of sky:distance in `value` with a bound on that, as for `$d * 3600 <= 5`. */
function solve(value: Expr, bound: Expr): [operands: readonly Expr[], radius: Expr] | undefined {
  if (value.kind === 'call') return value.name === 'sky:distance' ? [value.operands, bound] : undefined;
  if (value.kind !== 'arithmetic') return undefined;
  const undo = (inner: Expr, operator: '+' | '-' | '*' | 'div', other: Expr): ReturnType<typeof solve> => {
    const undone: Expr = { kind: 'arithmetic', operator, left: bound, right: other };
    if (operator === '+' || operator === '-') return solve(inner, undone);
    if (other.kind === 'literal') return Number(other.value) > 0 ? solve(inner, undone) : undefined;
    // A factor that is not positive leaves no upper bound.
    const condition: Expr = { kind: 'compare', operator: '<=', left: other, right: ZERO };
    return solve(inner, { kind: 'if', condition, then: NO_BOUND, otherwise: undone });
  };
  const { operator, left, right } = value;
  if (operator === '*') return undo(left, 'div', right) ?? undo(right, 'div', left);
  if (operator === '+') return undo(left, '-', right) ?? undo(right, '-', left);
  return operator === 'div' ? undo(left, '*', right) : operator === '-' ? undo(left, '+', right) : undefined;
}

function nearOf(test: Expr, variable: number): Near | undefined {
  const isBelow = test.kind === 'compare' && test.operator[0] === '<';
  const [operands, radius] =
    (test.kind === 'call' && test.name === 'sky:in-cone'
      ? ([test.operands, test.operands[4]] as const)
      : test.kind === 'compare' && /[<>]/.test(test.operator)
        ? solve(isBelow ? test.left : test.right, isBelow ? test.right : test.left)
        : undefined) ?? [];
  if (!operands || !radius || usesIn(radius).length > 0) return undefined;
  const pairs = [[operands[0], operands[1]] as const, [operands[2], operands[3]] as const];
  const isOfRow = (angle: Expr): boolean =>
    dependsOnlyOn(angle, variable) && usesIn(angle).length === 0 && datasetsIn(angle).length === 0;
  const place = pairs.find((pair) => pair.every(isOfRow));
  const centre = pairs.find((pair) => pair.every((angle) => !dependsOn(angle, variable) && isPure(angle)));
  return place && centre && { variable, place, centre, radius };
}

function isPure(expr: Expr): boolean {
  return usesIn(expr).every(({ signature }) => signature.pure);
}

function isTruthValue(test: Expr): boolean {
  return test.kind === 'call'
    ? FUNCTIONS.get(test.name)?.returns === 'boolean'
    : ['compare', 'and', 'or', 'some'].includes(test.kind);
}

/** Rows that have no index yet, if all that stands between them and the catalogue picks them one by one. */
function withIndex(rows: Expr, tests: readonly Expr[], variable: number): Expr {
  if (rows.kind === 'select') {
    const { test, variable: own } = rows.predicate;
    return isTruthValue(test) && !positionIn(test, own)
      ? { ...rows, input: withIndex(rows.input, tests, variable) }
      : rows;
  }
  if (rows.kind !== 'catalog' || rows.near || tests.some((test) => positionIn(test, variable))) return rows;
  const near = tests.map((test) => nearOf(test, variable)).find(Boolean);
  return near ? { ...rows, near } : rows;
}

function readsCatalog(rows: Expr): boolean {
  return rows.kind === 'catalog' || (rows.kind === 'select' && readsCatalog(rows.input));
}

/** Tests that are the same for all rows go before the loop, where they can spare it, or become the stream's filter. */
function indexLoop(loop: ExprOf<'for' | 'some'>): Expr {
  const { variable, input, body } = loop;
  if (positionIn(body, variable)) return loop;
  if (loop.kind === 'some') return { ...loop, input: withIndex(input, conjunctsOf(body), variable) };
  const [tests, rest] = splitGuards(body);
  const before = tests.every(isPure) ? tests.filter((test) => !dependsOn(test, variable)) : [];
  const own = tests.filter((test) => !before.includes(test));
  return guarded(before, { ...loop, input: withIndex(input, own, variable), body: guarded(own, rest) });
}

/** Gives each loop over a catalogue that bounds a distance the catalogue's index. The loop keeps its own tests. */
export function indexCatalogs(outer: Expr): Expr {
  if (!datasetsIn(outer).some(({ kind }) => kind === 'catalog')) return outer;
  const expr = mapOperands(outer, indexCatalogs);
  if ((expr.kind === 'for' || expr.kind === 'some') && readsCatalog(expr.input)) return indexLoop(expr);
  if (expr.kind !== 'select' || !isTruthValue(expr.predicate.test)) return expr;
  const { test, variable } = expr.predicate;
  return { ...expr, input: withIndex(expr.input, conjunctsOf(test), variable) };
}
