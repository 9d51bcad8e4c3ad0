import type { Atomic } from '#batch';
import { OUTCOMES, toNumeric } from '#functions';
import type { Expr, ExprOf } from '#plan';
import type { Interval } from '../core/interval.js';

/*
 * This file solves a comparison such as `flux > 5 * error` or `g < r + 0.5` for its constant. A row then gives the
 * interval of the constants with which it passes, and that serves all queries that differ only in the constant.
 */

/** Intervals are wider by this share, which is more than any rounding, also to 32 bits. */
const MARGIN = 1e-6;
/** Within these sizes the arithmetic neither overflows nor underflows. Other values are left to the queries. */
const VALUE_SIZE = { least: 1e-20, most: 1e12 };
const FACTOR_SIZE = { least: 1e-6, most: 1e6 };
const ANY_CONSTANT: Interval = [-Infinity, Infinity];

/** A comparison which says that `tested` is above, or else below, `base` times or plus a constant. */
export interface SolvedComparison {
  readonly tested: Expr;
  readonly isAbove: boolean;
  readonly base: Expr;
  readonly operator: '*' | '+';
}

function numberOf(expr: Expr): number | undefined {
  return expr.kind === 'literal' && typeof expr.value === 'number' ? expr.value : undefined;
}

function hasSize(value: number, { least, most }: typeof VALUE_SIZE): boolean {
  return Math.abs(value) >= least && Math.abs(value) <= most;
}

function solve(tested: Expr, isAbove: boolean, other: Expr): [form: SolvedComparison, constant: number] | undefined {
  if (other.kind !== 'arithmetic' || tested.kind === 'literal' || tested.kind === 'long') return undefined;
  const { operator, left, right } = other;
  const isConstantLast = numberOf(right) !== undefined;
  const constant = numberOf(isConstantLast ? right : left);
  const base = isConstantLast ? left : right;
  if (constant === undefined || !hasSize(constant, FACTOR_SIZE)) return undefined;
  if (operator === '*' || operator === '+') return [{ tested, isAbove, base, operator }, constant];
  return operator === '-' && isConstantLast ? [{ tested, isAbove, base, operator: '+' }, -constant] : undefined;
}

/** Splits a comparison into its form and its constant. Undefined if it has no such form. */
export function solveForConstant({ operator, left, right }: ExprOf<'compare'>): ReturnType<typeof solve> {
  const [whenLess, , whenGreater] = OUTCOMES[operator];
  if (whenLess === whenGreater) return undefined;
  return solve(left, whenGreater, right) ?? solve(right, whenLess, left);
}

/** The values as one number of an ordinary size. Undefined if they are anything else. */
function plainNumberOf(values: readonly Atomic[]): number | undefined {
  const number = values.length === 1 ? Number(toNumeric(values[0])) : NaN;
  return number === 0 || hasSize(number, VALUE_SIZE) ? number : undefined;
}

/** An interval with all the constants for which these values pass. Undefined if none does, as a value is missing. */
export function passingConstants(
  { operator, isAbove }: SolvedComparison,
  testedValues: readonly Atomic[],
  baseValues: readonly Atomic[],
): Interval | undefined {
  const tested = testedValues.length === 0 ? NaN : plainNumberOf(testedValues);
  const base = baseValues.length === 0 ? NaN : plainNumberOf(baseValues);
  if (tested === undefined || base === undefined) return ANY_CONSTANT;
  if (Number.isNaN(tested + base)) return undefined;
  if (operator === '*' && base === 0) return ANY_CONSTANT;
  const limit = operator === '*' ? tested / base : tested - base;
  const margin = MARGIN * (operator === '*' ? Math.abs(limit) : Math.abs(tested) + Math.abs(base));
  const isUpperLimit = operator === '*' && base < 0 ? !isAbove : isAbove;
  return isUpperLimit ? [-Infinity, limit + margin] : [limit - margin, Infinity];
}
