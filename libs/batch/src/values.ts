import { formatFloat32, type Float32 } from './float32.js';
import { formatNumeric, parseNumeric, type Numeric } from './numbers.js';

/**
 * `untyped` is the text of XML and CSV. `quoted` is a JSON string: it is ordered like untyped text, since archives
 * quote their numbers, but is written back as a string. The others are declared or computed.
 */
export type ValueType = 'untyped' | 'quoted' | 'string' | 'number' | 'boolean';

export type DateOrder = 'day-first' | 'month-first';

export interface Untyped {
  readonly type: 'untyped' | 'quoted';
  readonly text: string;
  /** How the value's column spells its dates. */
  readonly dates?: DateOrder | 'unknown';
}

/** A value that is not missing. Where one may be missing, it is `undefined`, never NaN. */
export type Atomic = Numeric | Float32 | string | boolean | Untyped;

const MISSING_TEXT = /^\s*(?:-?(?:NaN|nan|NAN)\s*)?$/;

export function isNumeric(value: unknown): value is Numeric {
  return typeof value === 'number' || typeof value === 'bigint';
}

export function isUntyped(value: Atomic | undefined): value is Untyped {
  return typeof value === 'object' && value.type !== 'float32';
}

/** Whether a value is a string or untyped text, rather than a number or a truth value. */
export function isText(value: Atomic): value is string | Untyped {
  return typeof value === 'string' || isUntyped(value);
}

/** A 32-bit float as the double that equals it. Other values stay as they are. */
export function widened(value: Atomic): Exclude<Atomic, Float32> {
  return typeof value === 'object' && value.type === 'float32' ? value.number : value;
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
  if (typeof value === 'object') return value.type === 'float32' ? formatFloat32(value.number) : value.text;
  return isNumeric(value) ? formatNumeric(value) : String(value);
}

export function typeOf(value: Atomic): ValueType {
  if (typeof value === 'object') return value.type === 'float32' ? 'number' : value.type;
  if (isNumeric(value)) return 'number';
  return typeof value === 'string' ? 'string' : 'boolean';
}

const PLACEHOLDER = /^(?:|[-–—?*]+|\.+|…|#?n\/a|<na>|na|nan|null|none|nodata|unknown|indef|masked|tbd)$/i;

/** Whether a cell is empty, or has what people type where they have no value. */
export function isPlaceholder(cell: string): boolean {
  return PLACEHOLDER.test(cell);
}
