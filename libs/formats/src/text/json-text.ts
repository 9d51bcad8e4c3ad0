import { textOf, toAtomic, withAsciiMinus, type ValueType } from '#batch';
import { scanStrictNumber } from './json-scans.js';

const DECIMAL = /^\s*(?:\+|(-))?(?=\.?\d)(\d*)(?:\.(\d*))?([eE][+-]?\d+)?\s*$/;

export function isJsonNumber(bytes: Buffer, start: number, end: number): boolean {
  return end > start && scanStrictNumber(bytes, start, end) === end;
}

/** Rewrites a number in JSON's spelling, with every digit. One with leading zeros, such as 007, is a name instead. */
function respell(text: string): string | undefined {
  const [found, sign = '', whole, fraction, exponent = ''] = DECIMAL.exec(withAsciiMinus(text)) ?? [];
  if (found === undefined || /^\s*0\d+\s*$/.test(text)) return undefined;
  return `${sign}${whole.replace(/^0+/, '') || '0'}${fraction ? `.${fraction}` : ''}${exponent}`;
}

/** Writes a cell as a JSON value. Infinities, which JSON lacks, are the strings "INF" and "-INF". */
export function jsonOf(text: string, type: ValueType): string {
  if (type === 'quoted') return JSON.stringify(text);
  const value = toAtomic(text, type);
  if (value === undefined) return 'null';
  if (typeof value === 'boolean') return String(value);
  return (type === 'string' ? undefined : respell(text)) ?? JSON.stringify(textOf(value));
}
