/** Whole numbers beyond 2^53 are bigints, so that long ids keep every digit. */
export type Numeric = number | bigint;

const DECIMAL = /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?$/;
/** Fortran writes 1.5D-12, always with a point. Without one, the text is more likely an id, such as 1D3. */
const FORTRAN_DECIMAL = /^[+-]?(?:\d+\.\d*|\.\d+)[dD][+-]?\d+$/;
const WHOLE = /^[+-]?\d+$/;
const INFINITE = /^[+-]?(?:INF|inf|Inf|Infinity)$/;
const EXACT_DIGITS_MAX = 15;
/** The powers of ten that a double holds exactly. */
export const POWERS_OF_TEN = Float64Array.from({ length: 23 }, (_, power) => Number(`1e${power}`));

export function isBeyond64Bits(value: Numeric): boolean {
  return Math.abs(Number(value)) > 2 ** 64;
}

/** Turns the result of a calculation on bigints into a Numeric. It stays exact up to 64 bits. */
export function fromBigInt(value: bigint): Numeric {
  const rounded = Number(value);
  return Number.isSafeInteger(rounded) || isBeyond64Bits(rounded) ? rounded : value;
}

/** Tables copied from papers and web pages have the typographer's minus sign. */
export function withAsciiMinus(text: string): string {
  return text.replaceAll('\u2212', '-');
}

export function parseNumeric(padded: string): Numeric | undefined {
  const written = withAsciiMinus(padded.trim());
  const text = FORTRAN_DECIMAL.test(written) ? written.replace(/d/i, 'E') : written;
  if (!DECIMAL.test(text)) return INFINITE.test(text) ? (text.startsWith('-') ? -Infinity : Infinity) : undefined;
  const value = Number(text);
  return Number.isSafeInteger(value) || !Number.isFinite(value) || !WHOLE.test(text) ? value : BigInt(text);
}

/** Parses text to the nearest double, or to NaN if it is no number. */
export function parseDouble(bytes: Buffer, start: number, end: number): number {
  const negative = bytes[start] === 0x2d;
  let mantissa = 0;
  let digits = 0;
  let point = -1;
  let at = negative ? start + 1 : start;
  for (; at < end; at++) {
    const digit = bytes[at] - 0x30;
    if (digit >= 0 && digit <= 9) {
      mantissa = mantissa * 10 + digit;
      digits++;
    } else if (digit === -2 && point < 0) point = digits;
    else break;
  }
  if (at !== end || digits === 0 || digits > EXACT_DIGITS_MAX) {
    return start === end ? NaN : Number(parseNumeric(bytes.toString('utf8', start, end)));
  }
  // Both operands are exact, so the one rounding of the division gives the nearest double.
  const value = point < 0 ? mantissa : mantissa / POWERS_OF_TEN[digits - point];
  return negative ? -value : value;
}

export function formatNumeric(value: Numeric): string {
  if (value === Infinity) return 'INF';
  return value === -Infinity ? '-INF' : String(value);
}
