import type { Numeric } from '#batch';
import { ARITHMETIC, FUNCTIONS, IN_DEGREES, ValueError, type BuiltinFunction } from '#functions';
import {
  allOf,
  conjunctsOf,
  EMPTY,
  fieldStep,
  isEmpty,
  ITEM,
  pathFrom,
  QueryError,
  type ArithmeticOperator,
  type ComparisonOperator,
  type Expr,
  type LogicalPlan,
  type QueryLocation,
} from '#plan';

/* Both languages build expressions here, so that equal meanings are equal plans. */

export function literal(value: Numeric | string | boolean): Expr {
  return typeof value === 'bigint' ? { kind: 'long', digits: String(value) } : { kind: 'literal', value };
}

export function numberIn(expr: Expr): Numeric | undefined {
  if (expr.kind === 'long') return BigInt(expr.digits);
  return expr.kind === 'literal' && typeof expr.value === 'number' ? expr.value : undefined;
}

/** Builds an operation, and folds constants, so that a bound such as `-49` or `120 + 18` is a literal in the plan. */
export function arithmetic(operator: ArithmeticOperator, left: Expr, right: Expr): Expr {
  const a = numberIn(left);
  const b = numberIn(right);
  const value = a === undefined || b === undefined ? NaN : ARITHMETIC[operator](a, b);
  // JSON, in which plans are stored, has neither infinities nor a negative zero.
  return Number.isFinite(Number(value)) && !Object.is(value, -0)
    ? literal(value)
    : { kind: 'arithmetic', operator, left, right };
}

export function compare(operator: ComparisonOperator, left: Expr, right: Expr): Expr {
  return { kind: 'compare', operator, left, right };
}

export function call(name: string, ...operands: Expr[]): Expr {
  return { kind: 'call', name, operands };
}

export function choice(condition: Expr, then: Expr, otherwise: Expr): Expr {
  return { kind: 'if', condition, then, otherwise };
}

export function guarded(tests: readonly Expr[], then: Expr): Expr {
  return tests.length === 0 ? then : choice(allOf(tests), then, EMPTY);
}

/** Splits an expression into the tests that guard all of it, and what they guard. */
export function splitGuards(body: Expr): [tests: Expr[], rest: Expr] {
  if (body.kind !== 'if' || !isEmpty(body.otherwise)) return [[], body];
  const [tests, rest] = splitGuards(body.then);
  return [[...conjunctsOf(body.condition), ...tests], rest];
}

/** Builds a call that gives NULL if an operand is missing, as in SQL. The engine's text functions would use "". */
export function strictly(operands: readonly Expr[], build: (operands: Expr[]) => Expr): Expr {
  const parts = operands.map(splitGuards);
  const isCertain = (expr: Expr): boolean =>
    expr.kind === 'literal' ||
    (expr.kind === 'call' && ['concat', 'lower-case', 'upper-case', 'sql:trim', 'sql:replace'].includes(expr.name));
  const tests = parts.flatMap(([guards, value]) => (isCertain(value) ? guards : [...guards, call('exists', value)]));
  return guarded(tests, build(parts.map(([, value]) => value)));
}

/** Gives an angle as a sky function takes it: a field is converted from its unit, and a computed number is degrees. */
export function inDegrees(angle: Expr): Expr {
  return angle.kind === 'literal' || angle.kind === 'arithmetic' ? angle : call(IN_DEGREES, angle);
}

/** Reads the value of a field of a window's row. */
export function windowValue(name: string, row = ITEM): Expr {
  return call('data', pathFrom(row, [fieldStep(name)]));
}

export function filtered(input: LogicalPlan, ...tests: readonly Expr[]): LogicalPlan {
  if (tests.length === 0) return input;
  if (input.kind !== 'filter') return { kind: 'filter', input, predicate: allOf(tests) };
  return { ...input, predicate: allOf([input.predicate, ...tests].flatMap(conjunctsOf)) };
}

export type Arity = readonly [least: number, most: number];

export function checkArity(name: string, count: number, [least, most]: Arity, at: QueryLocation, hint = ''): void {
  if (count >= least && count <= most) return;
  const range = least === most ? least : most === Infinity ? `at least ${least}` : `${least} to ${most}`;
  throw new QueryError(`${name}() takes ${range} argument${most === 1 ? '' : 's'}, not ${count}.${hint}`, at);
}

export function arityOf({ parameters, optional = 0, variadic }: BuiltinFunction): Arity {
  return [parameters.length - optional, variadic ? Infinity : parameters.length];
}

/** Folds a call such as sky:ra("08:35:20") into a constant, so that the planner knows the cone around it. */
function constantCall(definition: BuiltinFunction, operands: readonly Expr[]): Expr | undefined {
  const { parameters, returns, call: apply } = definition;
  const values = operands.map((operand) => (operand.kind === 'literal' ? operand.value : undefined));
  const fits = values.every((value, i) => typeof value === (parameters[i] === 'value' ? 'string' : parameters[i]));
  try {
    return fits && returns === 'number' ? literal(Number(apply(...values)) + 0) : undefined;
  } catch (error) {
    if (error instanceof ValueError) return undefined;
    throw error;
  }
}

/** Builds a query's call of a built-in function, and refuses it if its constant arguments can never work. */
export function checkedCall(name: string, operands: readonly Expr[], at: QueryLocation): Expr {
  const definition = FUNCTIONS.get(name) as BuiltinFunction;
  try {
    definition.check?.(operands.map((operand) => (operand.kind === 'literal' ? String(operand.value) : undefined)));
  } catch (error) {
    throw error instanceof ValueError ? new QueryError(`This call can't work: ${error.message}.`, at) : error;
  }
  const constant = /^(?:sky|time):/.test(name) ? constantCall(definition, operands) : undefined;
  return constant ?? { kind: 'call', name, operands, at };
}
