import { toNumeric } from '#functions';
import { datasetsIn, dependsOn, dependsOnlyOn, operandsOf, type Expr, type CatalogCone } from '#plan';
import type { Compiler, Evaluate, RowScope } from '../scope.js';
import { compileValues, notANumber } from '../values.js';
import type { Interval } from '../../core/interval.js';

export const NO_NUMBERS: Interval = [Infinity, -Infinity];
const ANY: Interval = [-Infinity, Infinity];

/** Gives the range of an expression. `ofRows` has that of each term which depends on the catalogue's row alone. */
type Bound = (scope: RowScope, ofRows: readonly Interval[]) => Interval;

export function hull(a: Interval, b: Interval): Interval {
  return [Math.min(a[0], b[0]), Math.max(a[1], b[1])];
}

function isEmpty([low, high]: Interval): boolean {
  return low > high;
}

/** The range of an operation that only rises or only falls with each operand, and so is extreme at a corner. */
function atCorners(a: Interval, b: Interval, operation: (a: number, b: number) => number): Interval {
  const corners = [operation(a[0], b[0]), operation(a[0], b[1]), operation(a[1], b[0]), operation(a[1], b[1])];
  return corners.some(Number.isNaN) ? ANY : [Math.min(...corners), Math.max(...corners)];
}

function absolute([low, high]: Interval): Interval {
  return [Math.max(0, low, -high), Math.max(-low, high)];
}

function power(base: Interval, exponent: Interval): Interval {
  const isEven = exponent[0] === exponent[1] && exponent[0] % 2 === 0;
  return isEven || base[0] >= 0 ? atCorners(absolute(base), exponent, Math.pow) : ANY;
}

const OPERATIONS: Record<string, ((...operands: Interval[]) => Interval) | undefined> = {
  '+': (a, b) => atCorners(a, b, (x, y) => x + y),
  '-': (a, b) => atCorners(a, b, (x, y) => x - y),
  '*': (a, b) => atCorners(a, b, (x, y) => x * y),
  div: (a, b) => (b[0] <= 0 && b[1] >= 0 ? ANY : atCorners(a, b, (x, y) => x / y)),
  abs: absolute,
  'math:sqrt': ([low, high]) => (high < 0 ? NO_NUMBERS : [Math.sqrt(Math.max(0, low)), Math.sqrt(high)]),
  'math:pow': power,
};

export function compileInterval(expr: Expr, compiler: Compiler): Evaluate<Interval> {
  const values = compileValues(expr, compiler);
  const report = notANumber(expr);
  return (scope) =>
    values(scope).reduce((interval, value) => {
      const number = Number(toNumeric(value) ?? report(scope, value));
      return Number.isNaN(number) ? interval : hull(interval, [number, number]);
    }, NO_NUMBERS);
}

/**
 * Works out how large a cross-match's radius can be for one item and a group of rows, by interval arithmetic. That
 * serves a fixed radius, one from either side, and any usual mix of both sides' errors.
 */
export class RadiusBound {
  /** The terms that depend on the row alone. */
  readonly rowTerms: Expr[] = [];
  readonly #bound: Bound;

  constructor(
    private readonly near: CatalogCone,
    private readonly compiler: Compiler,
  ) {
    this.#bound = this.#compile(near.radius);
  }

  highest(scope: RowScope, ofRows: readonly Interval[]): number {
    return this.#bound(scope, ofRows)[1];
  }

  #compile(expr: Expr): Bound {
    if (expr.kind === 'literal' && typeof expr.value === 'number') {
      const interval = [expr.value, expr.value] as const;
      return () => interval;
    }
    if (!dependsOn(expr, this.near.variable)) return compileInterval(expr, this.compiler);
    if (dependsOnlyOn(expr, this.near.variable) && datasetsIn(expr).length === 0) {
      const index = this.rowTerms.push(expr) - 1;
      return (_, ofRows) => ofRows[index];
    }
    if (expr.kind === 'if')
      return this.#compileChoice(expr.condition, this.#compile(expr.then), this.#compile(expr.otherwise));
    const picksOne =
      expr.kind === 'sequence' || (expr.kind === 'aggregate' && ['min', 'max', 'avg'].includes(expr.name));
    const operation = OPERATIONS[expr.kind === 'arithmetic' ? expr.operator : expr.kind === 'call' ? expr.name : ''];
    if (!picksOne && !operation) return () => ANY;
    const operands = operandsOf(expr).map((operand) => this.#compile(operand));
    return (scope, ofRows) => {
      const intervals = operands.map((operand) => operand(scope, ofRows));
      if (!operation) return intervals.reduce(hull, NO_NUMBERS);
      return intervals.some(isEmpty) ? NO_NUMBERS : operation(...intervals);
    };
  }

  /** The range of an `if` covers both branches, unless the condition is an upper bound that every value exceeds. */
  #compileChoice(condition: Expr, then: Bound, otherwise: Bound): Bound {
    const isBound = condition.kind === 'compare' && condition.operator[0] === '<' && condition.right.kind === 'literal';
    const limit = isBound && condition.right.kind === 'literal' ? condition.right.value : undefined;
    const tested = isBound && typeof limit === 'number' ? this.#compile(condition.left) : () => ANY;
    return (scope, ofRows) =>
      tested(scope, ofRows)[0] > Number(limit)
        ? otherwise(scope, ofRows)
        : hull(then(scope, ofRows), otherwise(scope, ofRows));
  }
}
