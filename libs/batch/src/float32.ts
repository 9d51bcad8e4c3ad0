import type { ByteWriter } from './byte-writer.js';
import { formatNumeric, POWERS_OF_TEN } from './numbers.js';

/** Nine digits tell any two 32-bit floats apart. */
const DIGITS_MAX = 9;
const SMALLEST_NORMAL = 2 ** -126;
/** Between these sizes, a float is written with decimal places and no exponent. */
const USUAL = { least: 1e-5, most: 1e6 };

/** A number that its input declares to have 32 bits. It meets constants, and is written, at that precision. */
export interface Float32 {
  readonly type: 'float32';
  readonly number: number;
}

export function float32(number: number): Float32 {
  return { type: 'float32', number: Math.fround(number) };
}

/** Rounds a constant for comparing it with a 32-bit float. A constant too large for 32 bits stays as it is. */
export function roundedToFloat32(constant: number): number {
  const rounded = Math.fround(constant);
  return Number.isFinite(rounded) ? rounded : constant;
}

/** Rounds a number to so many significant digits. `exponent` is its power of ten. */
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

/** Writes what `formatFloat32` gives. An alert has thousands of floats, and the usual ones need no string. */
export function writeFloat32(number: number, out: ByteWriter): void {
  const size = Math.abs(number);
  if (!(size >= USUAL.least && size < USUAL.most)) return out.text(formatFloat32(number));
  let places = 0;
  while (size * POWERS_OF_TEN[places] < 1e5) places++;
  const placesMax = places + DIGITS_MAX - 6;
  let units = Math.round(size * POWERS_OF_TEN[places]);
  while (places < placesMax && Math.fround(units / POWERS_OF_TEN[places]) !== size)
    units = Math.round(size * POWERS_OF_TEN[++places]);
  for (; places > 0 && (units | 0) % 10 === 0; places--) units /= 10;
  out.decimal(number < 0 ? -units : units, places);
}
