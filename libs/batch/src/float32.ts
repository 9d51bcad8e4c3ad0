import { formatNumeric, POWERS_OF_TEN } from './numbers.js';

/** Nine digits tell any two 32-bit floats apart. */
const DIGITS_MAX = 9;
const SMALLEST_NORMAL = 2 ** -126;

/** A number whose source declares it to have 32 bits. It is compared with constants, and written, at that precision. */
export interface Float32 {
  readonly type: 'float32';
  readonly number: number;
}

export function float32(number: number): Float32 {
  return { type: 'float32', number: Math.fround(number) };
}

/** The value of a constant beside a 32-bit float. One that is too large for 32 bits stays as it is. */
export function roundedToFloat32(constant: number): number {
  const rounded = Math.fround(constant);
  return Number.isFinite(rounded) ? rounded : constant;
}

/** The nearest double to a number's first so many digits. */
function roundedTo(number: number, digits: number, exponent: number): number {
  const shift = digits - 1 - exponent;
  if (Math.abs(shift) >= POWERS_OF_TEN.length) return Number(number.toPrecision(digits));
  const scale = POWERS_OF_TEN[Math.abs(shift)];
  const size = Math.abs(number);
  return Math.sign(number) * (shift >= 0 ? Math.round(size * scale) / scale : Math.round(size / scale) * scale);
}

/** The shortest decimal that reads back as the same 32 bits. */
export function formatFloat32(number: number): string {
  if (!Number.isFinite(number)) return formatNumeric(number);
  if (number === 0) return '0';
  const exponent = Math.floor(Math.log10(Math.abs(number)));
  // A normal float keeps any six digits, so a shorter decimal shows as six with zeros at its end.
  for (let digits = Math.abs(number) < SMALLEST_NORMAL ? 1 : 6; digits < DIGITS_MAX; digits++) {
    const decimal = roundedTo(number, digits, exponent);
    if (Math.fround(decimal) === number) return String(decimal);
  }
  return String(roundedTo(number, DIGITS_MAX, exponent));
}
