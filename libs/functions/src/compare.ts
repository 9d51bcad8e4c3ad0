import { isNumeric, parseNumeric, textOf, type Atomic, type Numeric } from '#batch';
import type { ComparisonOperator } from '#plan';

export function toNumeric(value: Atomic): Numeric | undefined {
  if (isNumeric(value)) return value;
  return typeof value === 'boolean' ? Number(value) : parseNumeric(textOf(value));
}

export function toBoolean(value: Atomic): boolean | undefined {
  if (typeof value === 'boolean') return value;
  if (isNumeric(value)) return Number(value) !== 0;
  const text = textOf(value).trim().toLowerCase();
  if (text === 'true' || text === '1') return true;
  return text === 'false' || text === '0' ? false : undefined;
}

function orderOf<Value>(a: Value | undefined, b: Value | undefined): number {
  if (a === undefined || a === null || b === undefined || b === null) return NaN;
  return a < b ? -1 : a > b ? 1 : 0;
}

/** Negative, zero or positive; NaN when one side is a number or a truth value and the other can't be read as one. */
export function compareValues(a: Atomic, b: Atomic): number {
  if (isNumeric(a) || isNumeric(b)) return orderOf(toNumeric(a), toNumeric(b));
  if (typeof a === 'boolean' || typeof b === 'boolean') return orderOf(toBoolean(a), toBoolean(b));
  const asNumbers = typeof a === 'object' && typeof b === 'object' ? orderOf(toNumeric(a), toNumeric(b)) : NaN;
  return Number.isNaN(asNumbers) ? orderOf(textOf(a), textOf(b)) : asNumbers;
}

/** Values that compare as equal have the same key. */
export function equalityKey(value: Atomic): number | string {
  const number = toNumeric(value) ?? toBoolean(value);
  if (number === undefined) return textOf(value);
  const isLarge = Math.abs(Number(number)) > Number.MAX_SAFE_INTEGER && Number.isFinite(Number(number));
  return isLarge ? String(BigInt(number)) : Number(number) + 0;
}

/** Whether each operator holds when its left side is less than, equal to and greater than its right. */
export const OUTCOMES: Record<ComparisonOperator, readonly [boolean, boolean, boolean]> = {
  '=': [false, true, false],
  '!=': [true, false, true],
  '<': [true, false, false],
  '<=': [true, true, false],
  '>': [false, false, true],
  '>=': [false, true, true],
};
