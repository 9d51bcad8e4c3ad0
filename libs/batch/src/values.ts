import { formatNumeric, parseNumeric, type Numeric } from './numbers.js';

/**
 * `untyped` is the text of XML and CSV. `quoted` is a JSON string: it compares like untyped text, since archives
 * quote their numbers, but is written back as a string. The others are declared or computed.
 */
export type ValueType = 'untyped' | 'quoted' | 'string' | 'number' | 'boolean';

export interface Untyped {
  readonly type: 'untyped' | 'quoted';
  readonly text: string;
}

/** A value that is not missing. Where one may be missing, it is `undefined`, never NaN. */
export type Atomic = Numeric | string | boolean | Untyped;

const MISSING_TEXT = /^\s*(?:-?(?:NaN|nan|NAN)\s*)?$/;

export function isNumeric(value: unknown): value is Numeric {
  return typeof value === 'number' || typeof value === 'bigint';
}

/** What a cell's text means under its type. */
export function toAtomic(text: string, type: ValueType): Atomic | undefined {
  switch (type) {
    case 'number':
      return text === '' ? undefined : parseNumeric(text);
    case 'boolean':
      return text === '' ? undefined : text === 'true';
    case 'string':
      return text === '' ? undefined : text;
    case 'untyped':
    case 'quoted':
      return MISSING_TEXT.test(text) ? undefined : { type, text };
  }
}

export function textOf(value: Atomic | undefined): string {
  if (value === undefined) return '';
  if (typeof value === 'object') return value.text;
  return isNumeric(value) ? formatNumeric(value) : String(value);
}

export function typeOf(value: Atomic): ValueType {
  if (typeof value === 'object') return value.type;
  if (isNumeric(value)) return 'number';
  return typeof value === 'string' ? 'string' : 'boolean';
}
