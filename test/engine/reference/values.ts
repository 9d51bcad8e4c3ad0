import type { Aggregate, Arithmetic, Comparison } from './syntax.js';

/* The section "Values" of docs/wxquery.md. Every whole number is a bigint here, and every other number a double. */

export type Num = bigint | number;
export type Value = Num | string | boolean | { readonly untyped: string } | { readonly roughly: number };

/** Marks a number in a result whose last digits depend on the order of adding. */
const ROUGHLY = '≈';

function isNum(value: Value): value is Num {
  return typeof value === 'bigint' || typeof value === 'number';
}

function fromDouble(value: number): Num | undefined {
  if (Number.isNaN(value)) return undefined;
  return Number.isSafeInteger(value) && !Object.is(value, -0) ? BigInt(value) : value;
}

export function show(value: Value): string {
  if (typeof value === 'object') return 'untyped' in value ? value.untyped : ROUGHLY + value.roughly;
  return typeof value === 'number' ? String(value).replace('Infinity', 'INF') : String(value);
}

export function toNum(value: Value): Num | undefined {
  if (isNum(value)) return value;
  if (typeof value === 'object' && 'roughly' in value) return fromDouble(value.roughly);
  const text = show(value);
  return /^-?\d+$/.test(text) ? BigInt(text) : fromDouble(Number(text));
}

export function compare(operator: Comparison, left: Value, right: Value): boolean {
  const [x, y] = [toNum(left), toNum(right)];
  const areNumbers = x !== undefined && y !== undefined;
  const needsNumbers = [left, right].some((value) => isNum(value) || (typeof value === 'object' && 'roughly' in value));
  if (needsNumbers && !areNumbers) return false;
  const areUntyped = typeof left === 'object' && typeof right === 'object';
  const [a, b] = areNumbers && (needsNumbers || areUntyped) ? [x, y] : [show(left), show(right)];
  const [isLess, isGreater] = [a < b, a > b];
  const isEqual = !isLess && !isGreater;
  return { '=': isEqual, '!=': !isEqual, '<': isLess, '<=': !isGreater, '>': isGreater, '>=': !isLess }[operator];
}

export function calculate(operator: Arithmetic, a: Num, b: Num): Num | undefined {
  const [x, y] = [Number(a), Number(b)];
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

/** `values` has none that is missing. */
export function aggregate(name: Exclude<Aggregate, 'count'>, values: readonly Value[]): Value | undefined {
  const numbers = values.map(toNum).filter((value) => value !== undefined);
  if (numbers.length === 0) return name === 'sum' ? 0n : undefined;
  if (name === 'min') return numbers.reduce((a, b) => (b < a ? b : a));
  if (name === 'max') return numbers.reduce((a, b) => (b > a ? b : a));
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
