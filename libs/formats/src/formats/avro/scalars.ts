import { formatNumeric, parseDouble, type ValueType } from '#batch';
import { AvroCursor, EXACT_BYTES, exactLong } from './cursor.js';

/** Reads a checked Avro value as a cell. A missing value gives NaN and "". */
export interface Scalar {
  readonly declared?: string;
  readonly type: ValueType;
  number(bytes: Buffer, at: number): number;
  text(bytes: Buffer, at: number): string;
}

export const MISSING: Scalar = { type: 'number', number: () => NaN, text: () => '' };

function numeric(declared: string, number: Scalar['number']): Scalar {
  const text: Scalar['text'] = (bytes, at) => {
    const value = number(bytes, at);
    return Number.isNaN(value) ? '' : formatNumeric(value);
  };
  return { declared, type: 'number', number, text };
}

function whole(declared: string): Scalar {
  const number: Scalar['number'] = (bytes, at) => new AvroCursor(bytes, at).long();
  const text: Scalar['text'] = (bytes, at) => {
    const cursor = new AvroCursor(bytes, at);
    cursor.skipLong();
    return String(cursor.at - at > EXACT_BYTES ? exactLong(bytes, at) : number(bytes, at));
  };
  return { declared, type: 'number', number, text };
}

export function textual(text: Scalar['text'], declared = 'string'): Scalar {
  return { declared, type: 'string', number: () => NaN, text };
}

/** Makes the scalar of a `fixed` with this size or, without a size, of `bytes`. */
export function binary(size?: number): Scalar {
  return textual((bytes, at) => new AvroCursor(bytes, at).take(size).toString('base64'), 'bytes');
}

export function enumeration(symbols: readonly string[]): Scalar {
  return textual((bytes, at) => symbols[new AvroCursor(bytes, at).long()]);
}

export const PRIMITIVES = {
  null: MISSING,
  boolean: { declared: 'boolean', type: 'boolean', number: () => NaN, text: (bytes, at) => String(bytes[at] === 1) },
  int: whole('int32'),
  long: whole('int64'),
  float: numeric('float32', (bytes, at) => bytes.readFloatLE(at)),
  double: numeric('float64', (bytes, at) => bytes.readDoubleLE(at)),
  bytes: binary(),
  string: {
    declared: 'string',
    type: 'string',
    number(bytes, at) {
      const cursor = new AvroCursor(bytes, at);
      return parseDouble(bytes, cursor.skip(cursor.long()), cursor.at);
    },
    text(bytes, at) {
      const cursor = new AvroCursor(bytes, at);
      const start = cursor.skip(cursor.long());
      // One letter is a fast path, because an alert's history has hundreds of band names.
      return cursor.at === start + 1 ? String.fromCharCode(bytes[start]) : bytes.toString('utf8', start, cursor.at);
    },
  },
} satisfies Record<string, Scalar>;
