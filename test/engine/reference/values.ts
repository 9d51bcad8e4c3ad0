import type { Aggregate, Arithmetic, Comparison } from './syntax.js';

/* The section "Values" of docs/wxquery.md. Every whole number is a bigint here, and every other number a double. */

export type Num = bigint | number;
export type Value =
  | Num
  | string
  | boolean
  | { readonly untyped: string; readonly isQuoted?: boolean }
  | { readonly float: number }
  | { readonly roughly: number };

/** Which operand of a comparison is a constant of the query, if one is. */
export type ConstantSide = 'left' | 'right' | undefined;

/** Marks a number in a result whose last digits depend on the order of adding. */
const ROUGHLY = '≈';

function isNum(value: Value): value is Num {
  return typeof value === 'bigint' || typeof value === 'number';
}

function fromDouble(value: number): Num | undefined {
  if (Number.isNaN(value)) return undefined;
  return Number.isSafeInteger(value) && !Object.is(value, -0) ? BigInt(value) : value;
}

function isFloat(value: Value): value is { float: number } {
  return typeof value === 'object' && 'float' in value;
}

function isText(value: Value): boolean {
  return typeof value === 'string' || (typeof value === 'object' && 'untyped' in value);
}

function isQuoted(value: Value): boolean {
  return typeof value === 'object' && 'untyped' in value && value.isQuoted === true;
}

/** A date in milliseconds, by `Date.parse`. That is safe as each generated date has a zone, or is an ISO 8601 day. */
function instantOf(value: Value): number | undefined {
  return isText(value) && /^\d{4}-|UTC$/.test(show(value)) ? Date.parse(show(value)) : undefined;
}

export function shortestDecimalOf(float: number): number {
  const decimals = [1, 2, 3, 4, 5, 6, 7, 8, 9].map((digits) => Number(float.toPrecision(digits)));
  return decimals.find((decimal) => Math.fround(decimal) === float) ?? float;
}

export function show(value: Value): string {
  if (isFloat(value)) return String(shortestDecimalOf(value.float));
  if (typeof value === 'object') return 'untyped' in value ? value.untyped : ROUGHLY + value.roughly;
  return typeof value === 'number' ? String(value).replace('Infinity', 'INF') : String(value);
}

export function toNum(value: Value): Num | undefined {
  if (isNum(value)) return value;
  if (isFloat(value)) return fromDouble(value.float);
  if (typeof value === 'object' && 'roughly' in value) return fromDouble(value.roughly);
  const text = show(value);
  return /^-?\d+$/.test(text) ? BigInt(text) : fromDouble(Number(text));
}

type Pair = [Num | string | undefined, Num | string | undefined];

function asNumbers(left: Value, right: Value, constant: ConstantSide): Pair {
  const rounded = (value: Value) => (toNum(value) === undefined ? undefined : Math.fround(Number(toNum(value))));
  return [
    constant === 'left' && isFloat(right) ? rounded(left) : toNum(left),
    constant === 'right' && isFloat(left) ? rounded(right) : toNum(right),
  ];
}

/** Beside a constant that is no date, a date counts as its text in ISO 8601. */
function asTimes(left: Value, right: Value, constant: ConstantSide, isOrdering: boolean): Pair {
  const [a, b] = [left, right].map(instantOf);
  if (a !== undefined && b !== undefined) return [a, b];
  if (isOrdering && constant !== (a === undefined ? 'left' : 'right')) return [undefined, undefined];
  const text = (value: Value, instant?: number) =>
    instant === undefined ? show(value) : new Date(instant).toISOString();
  return [text(left, a), text(right, b)];
}

/** What is compared in the place of two values. Undefined stands for one that can't be. */
function comparedAs(left: Value, right: Value, constant: ConstantSide, isOrdering: boolean): Pair {
  const numbers = asNumbers(left, right, constant);
  if (!isText(left) || !isText(right)) return numbers;
  if ([left, right].some((value) => instantOf(value) !== undefined)) return asTimes(left, right, constant, isOrdering);
  const areUntypedNumbers = typeof left === 'object' && typeof right === 'object' && !numbers.includes(undefined);
  const areAlikeStrings = isQuoted(left) && isQuoted(right) && numbers[0] === numbers[1];
  return areUntypedNumbers && !areAlikeStrings ? numbers : [show(left), show(right)];
}

export function compare(operator: Comparison, left: Value, right: Value, constant: ConstantSide): boolean {
  const [a, b] = comparedAs(left, right, constant, operator !== '=' && operator !== '!=');
  if (a === undefined || b === undefined) return false;
  const isLess = a < b;
  const isGreater = a > b;
  const isEqual = !isLess && !isGreater;
  return { '=': isEqual, '!=': !isEqual, '<': isLess, '<=': !isGreater, '>': isGreater, '>=': !isLess }[operator];
}

export function calculate(operator: Arithmetic, a: Num, b: Num): Num | undefined {
  const x = Number(a);
  const y = Number(b);
  if ((operator === 'idiv' || operator === 'mod') && y === 0) return undefined;
  const double = { '+': x + y, '-': x - y, '*': x * y, div: x / y, idiv: Math.trunc(x / y), mod: x % y }[operator];
  if (operator === 'div' || typeof a !== 'bigint' || typeof b !== 'bigint') return fromDouble(double);
  const whole = { '+': () => a + b, '-': () => a - b, '*': () => a * b, idiv: () => a / b, mod: () => a % b }[
    operator
  ]();
  // A zero keeps the sign that doubles give it.
  if (whole === 0n && double === 0) return fromDouble(double);
  return Math.abs(Number(whole)) > 2 ** 64 ? Number(whole) : whole;
}

/** Scaled by this, the doubles of the tests are whole, so that their sums and squares have no rounding at all. */
const SCALE = 2 ** 80;

/** Numbers come before dates, and the spelling decides between two dates of one instant. */
function isBefore(a: Value, b: Value): boolean {
  const [x, y] = [a, b].map(instantOf);
  if (x === undefined || y === undefined) return x === undefined && (y !== undefined || toNum(a)! < toNum(b)!);
  return x < y || (x === y && show(a) < show(b));
}

function extreme(name: 'min' | 'max', values: readonly Value[]): Value | undefined {
  const usable = values
    .map((value) => (isFloat(value) || instantOf(value) !== undefined ? value : toNum(value)))
    .filter((value) => value !== undefined);
  const beats = (a: Value, b: Value) => (name === 'min' ? isBefore(a, b) : isBefore(b, a));
  return usable.reduce<Value | undefined>(
    (best, value) => (best === undefined || beats(value, best) ? value : best),
    undefined,
  );
}

/** Aggregates values, none of which may be missing. */
export function aggregate(name: Exclude<Aggregate, 'count'>, values: readonly Value[]): Value | undefined {
  if (name === 'min' || name === 'max') return extreme(name, values);
  const numbers = values.map(toNum).filter((value) => value !== undefined);
  if (numbers.length === 0) return name === 'sum' ? 0n : undefined;
  const scaled = numbers.map((value) => BigInt(Number(value) * SCALE));
  const n = scaled.length;
  const sum = scaled.reduce((a, b) => a + b);
  if (name === 'sum' || name === 'avg') return { roughly: Number(sum) / SCALE / (name === 'avg' ? n : 1) };
  const degrees = name === 'stddev' ? n - 1 : n;
  const spread = BigInt(n) * scaled.reduce((total, value) => total + value * value, 0n) - sum * sum;
  return degrees === 0 ? undefined : { roughly: Math.sqrt(Number(spread) / (n * degrees)) / SCALE };
}

const TOLERANCE = 1e-12;

/** The engine's result, with each number that is close enough to a rough one of the reference replaced by that. */
export function aligned(actual: string, expected = ''): string {
  const wanted = expected.split(/([<>])/);
  const align = (token: string, index: number): string => {
    if (token === '' || !wanted[index]?.startsWith(ROUGHLY)) return token;
    const number = Number(wanted[index].slice(ROUGHLY.length));
    return Math.abs(Number(token) - number) <= TOLERANCE * Math.abs(number) ? wanted[index] : token;
  };
  return actual
    .split(/([<>])/)
    .map(align)
    .join('');
}
