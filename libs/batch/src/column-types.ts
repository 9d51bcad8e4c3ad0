import type { Shape } from './shape.js';

/**
 * The column type of numbers of which no more is known. They are doubles, unless some are whole numbers too long for
 * one. All other column types have the names of declared types.
 */
export const ANY_NUMBER = 'number';

/** A double tells apart any two decimals with this many digits. */
const DOUBLE_DIGITS = 15;
/** A 64-bit integer holds any whole number with this many digits. */
const LONG_DIGITS = 18;

/** How many digits a decimal type has, and how many of them follow the point. */
export interface Digits {
  readonly precision: number;
  readonly scale: number;
}

/** The type for decimals with these digits. It is a decimal type only if no binary type holds them all. */
export function decimalType({ precision, scale }: Digits): string {
  if (scale === 0 && precision <= LONG_DIGITS) return 'int64';
  if (precision <= DOUBLE_DIGITS) return 'float64';
  return `decimal(${precision},${scale})`;
}

/** The digits of a decimal type. Undefined for any other type. */
export function digitsOfDecimal(type: string | undefined): Digits | undefined {
  const found = /^decimal\((\d+),(\d+)\)$/.exec(type ?? '');
  return found ? { precision: Number(found[1]), scale: Number(found[2]) } : undefined;
}

/** A decimal as a whole number of its type's last place, as 1.5 is 150 at scale 2. Undefined if it won't fit. */
export function unscaled(text: string, { precision, scale }: Digits): bigint | undefined {
  const [found, sign, whole, fraction = ''] = /^(-?)(\d+)(?:\.(\d+))?$/.exec(text) ?? [];
  if (found === undefined || fraction.length > scale) return undefined;
  const magnitude = BigInt(whole + fraction.padEnd(scale, '0'));
  return String(magnitude).length > precision ? undefined : sign ? -magnitude : magnitude;
}

export function isWholeType(type: string | undefined): boolean {
  return /^u?int\d+$/.test(type ?? '');
}

export function isFloatType(type: string | undefined): boolean {
  return type === 'float32' || type === 'float64';
}

export function isNumberType(type: string | undefined): boolean {
  return type === ANY_NUMBER || isWholeType(type) || isFloatType(type) || digitsOfDecimal(type) !== undefined;
}

/** Whether each value of the type is a double. */
export function isHeldByDouble(type: string | undefined): boolean {
  return isFloatType(type) || /^u?int(?:8|16|32)$/.test(type ?? '');
}

/** A column type that holds the values of both. */
export function commonType(a: string, b: string): string {
  if (a === b) return a;
  if (!isNumberType(a) || !isNumberType(b)) return 'string';
  if (isWholeType(a) && isWholeType(b)) return a === 'uint64' || b === 'uint64' ? ANY_NUMBER : 'int64';
  return isHeldByDouble(a) && isHeldByDouble(b) ? 'float64' : ANY_NUMBER;
}

/** The column type of the two parts of a complex number. Undefined for any other type. */
export function typeOfParts(type: string | undefined): string | undefined {
  return type === 'complex64' ? 'float32' : type === 'complex128' ? 'float64' : undefined;
}

/** The column type that the query or the schema gives a node's value, if they give one. */
export function columnTypeOf(node: Shape): string | undefined {
  const holder = node.label.kind === 'text' && node.parent ? node.parent : node;
  const type = holder.label.columnType ?? holder.label.declared ?? typeOfParts(holder.parent?.label.declared);
  return type === 'bit' ? 'boolean' : type;
}
