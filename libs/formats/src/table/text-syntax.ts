import { formatNumeric, withAsciiMinus } from '#batch';
import type { DataType } from './table-column.js';

const [PLUS, MINUS, POINT, ZERO, NINE, SMALL_E] = Buffer.from('+-.09e');
/** Archives also write `null` and dashes for a missing number. */
const MISSING = /^(?:[+-]?nan|null|-*)$/i;
const DECIMAL = /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[ed][+-]?\d+)?$/i;
const TRUTHS = new Map([
  ...['t', 'true', '1'].map((word) => [word, 'true'] as const),
  ...['f', 'false', '0'].map((word) => [word, 'false'] as const),
  ...['', '?', 'null'].map((word) => [word, ''] as const),
]);

/** How the values of one type are written as text. */
export interface Syntax {
  /** Whether these bytes, which are never empty, can be a cell as they stand. */
  isPlain(bytes: Buffer, start: number, end: number): boolean;
  /** Returns the text of the value's cell, "" for a missing value, or undefined if it is no value of the type. */
  normalize(text: string): string | undefined;
}

function skipDigits(bytes: Buffer, at: number, end: number): number {
  while (at < end && bytes[at] >= ZERO && bytes[at] <= NINE) at++;
  return at;
}

function skipSign(bytes: Buffer, at: number): number {
  return bytes[at] === MINUS || bytes[at] === PLUS ? at + 1 : at;
}

function integerSyntax(bits: number, isSigned: boolean): Syntax {
  const wrap = (value: bigint): bigint => (isSigned ? BigInt.asIntN(bits, value) : BigInt.asUintN(bits, value));
  const largest = String(2n ** BigInt(isSigned ? bits - 1 : bits) - 1n);
  return {
    isPlain(bytes, start, end) {
      const first = isSigned && bytes[start] === MINUS ? start + 1 : start;
      const digits = end - first;
      if (digits === 0 || skipDigits(bytes, first, end) < end || (bytes[first] === ZERO && end - start > 1))
        return false;
      return digits < largest.length || (digits === largest.length && bytes[first] < largest.charCodeAt(0));
    },
    normalize(padded) {
      const text = withAsciiMinus(padded.trim());
      if (MISSING.test(text)) return '';
      // Hexadecimal digits give the bits, so 0xFFFF is the short -1.
      if (/^0x[\da-f]+$/i.test(text)) return text.length - 2 > bits / 4 ? undefined : String(wrap(BigInt(text)));
      const [, digits] = /^([+-]?\d{1,40})(?:\.0*)?$/.exec(text) ?? [];
      return digits !== undefined && wrap(BigInt(digits)) === BigInt(digits) ? String(BigInt(digits)) : undefined;
    },
  };
}

const FLOAT: Syntax = {
  isPlain(bytes, start, end) {
    const first = skipSign(bytes, start);
    let at = skipDigits(bytes, first, end);
    if (at === first) return false;
    if (at < end && bytes[at] === POINT) at = skipDigits(bytes, at + 1, end);
    if (at === end) return true;
    const exponent = skipSign(bytes, at + 1);
    return (bytes[at] | 0x20) === SMALL_E && exponent < end && skipDigits(bytes, exponent, end) === end;
  },
  normalize(padded) {
    const text = withAsciiMinus(padded.trim());
    if (MISSING.test(text)) return '';
    if (DECIMAL.test(text)) return text.replace(/d/i, 'E');
    return /^[+-]?inf(?:inity)?$/i.test(text) ? formatNumeric(text.startsWith('-') ? -Infinity : Infinity) : undefined;
  },
};

const TRUTH: Syntax = { isPlain: () => false, normalize: (text) => TRUTHS.get(text.trim().toLowerCase()) };

export const SYNTAXES: Record<DataType, Syntax> = {
  boolean: TRUTH,
  bit: TRUTH,
  string: { isPlain: () => true, normalize: (text) => text },
  int8: integerSyntax(8, true),
  int16: integerSyntax(16, true),
  int32: integerSyntax(32, true),
  int64: integerSyntax(64, true),
  uint8: integerSyntax(8, false),
  uint16: integerSyntax(16, false),
  uint32: integerSyntax(32, false),
  uint64: integerSyntax(64, false),
  float32: FLOAT,
  float64: FLOAT,
  complex64: FLOAT,
  complex128: FLOAT,
};
