import {
  isBeyond64Bits,
  isNumeric,
  isText,
  isUntyped,
  parseNumeric,
  textOf,
  widened,
  type Atomic,
  type Float32,
  type Numeric,
} from '#batch';
import type { ComparisonOperator } from '#plan';
import { compareTexts, dateKeysOf, sortTexts, type Text } from './dates.js';
import { orderOf } from './order.js';

const TRUTH_WORDS = new Map(Object.entries({ true: true, t: true, false: false, f: false }));

export function toNumeric(value: Atomic): Numeric | undefined {
  const plain = widened(value);
  if (isNumeric(plain)) return plain;
  return typeof plain === 'boolean' ? Number(plain) : parseNumeric(textOf(plain));
}

/** The truth value that a cell of a text table spells. */
export function truthWordIn(text: string): boolean | undefined {
  return TRUTH_WORDS.get(text.trim().toLowerCase());
}

export function toBoolean(value: Atomic): boolean | undefined {
  if (typeof value === 'boolean') return value;
  if (!isText(value)) return Number(widened(value)) !== 0;
  const text = textOf(value).trim();
  return text === '1' || text === '0' ? text === '1' : truthWordIn(text);
}

export function isNumber(value: Atomic): value is Numeric | Float32 {
  return isNumeric(widened(value));
}

/** Beyond 64 bits, a bigint is compared with a double as a double. Else 10^30 in digits would be below 1e30. */
function numericOrder(a: Numeric | undefined, b: Numeric | undefined): number {
  if (a === undefined || b === undefined) return NaN;
  return typeof a !== typeof b && isBeyond64Bits(a) ? orderOf(Number(a), Number(b)) : orderOf(a, b);
}

/**
 * Compares two values, and returns a negative number, zero or a positive number. It returns NaN if one side is a number
 * or a truth value and the other can't be read as one, or if the answer depends on an ambiguous date. With
 * `onlyEquality`, the sign of the result means nothing.
 */
export function compareValues(a: Atomic, b: Atomic, onlyEquality = false): number {
  if (isNumber(a) || isNumber(b)) return numericOrder(toNumeric(a), toNumeric(b));
  if (typeof a === 'boolean' || typeof b === 'boolean') return orderOf(toBoolean(a), toBoolean(b));
  if (isUntyped(a) && isUntyped(b)) {
    const asNumbers = numericOrder(toNumeric(a), toNumeric(b));
    // The JSON strings "752.10" and "752.1" name two things.
    if (asNumbers === 0 && a.type === 'quoted' && b.type === 'quoted') return orderOf(a.text, b.text);
    if (!Number.isNaN(asNumbers)) return asNumbers;
  }
  return compareTexts(a, b, onlyEquality);
}

/** A value that can be sorted, and so can be the least or the greatest of a group. */
export type Sortable = Numeric | Float32 | Text;

/** A total order, in which numbers come before text. */
export function sortOrder(a: Sortable, b: Sortable): number {
  if (typeof a === 'number' && typeof b === 'number') return orderOf(a, b);
  if (isText(a)) return isText(b) ? sortTexts(a, b) : 1;
  return isText(b) ? -1 : orderOf(widened(a), widened(b));
}

export type EqualityKey = number | string;

/** A value's hash keys. Equal values have a key in common, and only an ambiguous date has more than one. */
export function equalityKeys(value: Atomic): EqualityKey[] {
  const number = toNumeric(value) ?? toBoolean(value);
  if (number === undefined) {
    const dates = dateKeysOf(value);
    return dates.length > 0 ? dates : [textOf(value)];
  }
  const double = Number(number);
  const isLong = Math.abs(double) > Number.MAX_SAFE_INTEGER && !isBeyond64Bits(double);
  return [isLong ? String(BigInt(number)) : double + 0];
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
