import type { Expr } from '#plan';
import { arithmetic, call, choice, compare, inDegrees, literal } from './build.js';

/** The arguments of sky:distance, and an upper bound on that distance. */
type DistanceBound = [operands: readonly Expr[], radius: Expr];

/** Infinity is written as a call, since JSON can't hold it. */
const NO_BOUND = call('xs:double', literal('INF'));

/** Solves `value <= bound` for the call of sky:distance inside `value`, as in `$d * 3600 <= 5`. */
function solve(value: Expr, bound: Expr): DistanceBound | undefined {
  if (value.kind === 'call') return value.name === 'sky:distance' ? [value.operands, bound] : undefined;
  if (value.kind !== 'arithmetic') return undefined;
  const undo = (inner: Expr, operator: '+' | '-' | '*' | 'div', other: Expr): DistanceBound | undefined => {
    const undone = arithmetic(operator, bound, other);
    if (operator === '+' || operator === '-') return solve(inner, undone);
    if (other.kind === 'literal') return Number(other.value) > 0 ? solve(inner, undone) : undefined;
    // A factor that is not positive leaves no upper bound.
    return solve(inner, choice(compare('<=', other, literal(0)), NO_BOUND, undone));
  };
  const { operator, left, right } = value;
  if (operator === '*') return undo(left, 'div', right) ?? undo(right, 'div', left);
  if (operator === '+') return undo(left, '-', right) ?? undo(right, '-', left);
  return operator === 'div' ? undo(left, '*', right) : operator === '-' ? undo(left, '+', right) : undefined;
}

export function distanceBoundOf(test: Expr): DistanceBound | undefined {
  if (test.kind === 'call')
    return test.name === 'sky:in-cone' ? [test.operands, inDegrees(test.operands[4])] : undefined;
  if (test.kind !== 'compare' || !/[<>]/.test(test.operator)) return undefined;
  return test.operator[0] === '<' ? solve(test.left, test.right) : solve(test.right, test.left);
}
