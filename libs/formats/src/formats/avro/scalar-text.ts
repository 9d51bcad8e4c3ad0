import { formatFloat32, Literal, writeFloat32, type ByteWriter } from '#batch';
import { jsonOf } from '../../text/json-text.js';
import { PRIMITIVES, type Scalar } from './scalars.js';
import type { Skipper } from './skipper.js';
import type { AvroType } from './types.js';

const FLOAT_BYTES = 4;
export const NULL = new Literal('null');
const QUOTE = new Literal('"');
const TRUE = new Literal('true');
const FALSE = new Literal('false');

/** Reads the next value, which must be a scalar, and returns the text that its cell would be written as. */
export function takeText(cursor: Skipper, type: AvroType): string {
  const { bytes, at } = cursor;
  const scalar = type.scalar as Scalar;
  cursor.pass(type, 0);
  const float = scalar === PRIMITIVES.float ? scalar.number(bytes, at) : NaN;
  return Number.isNaN(float) ? scalar.text(bytes, at) : formatFloat32(float);
}

/** Reads the next value, which must be a scalar, and writes it as JSON. */
export function writeScalarJson(cursor: Skipper, type: AvroType, out: ByteWriter): void {
  const scalar = type.scalar as Scalar;
  if (scalar === PRIMITIVES.boolean) return out.literal(cursor.bytes[cursor.skip(1)] === 1 ? TRUE : FALSE);
  if (scalar === PRIMITIVES.float) {
    const float = cursor.bytes.readFloatLE(cursor.skip(FLOAT_BYTES));
    if (Number.isFinite(float)) return writeFloat32(float, out);
    cursor.at -= FLOAT_BYTES;
  }
  if (scalar === PRIMITIVES.int) {
    const int = cursor.long();
    return Math.abs(int) < 2 ** 31 ? out.decimal(int) : out.text(String(int));
  }
  const text = takeText(cursor, type);
  if (text === '') return out.literal(NULL);
  const isPlainNumber = scalar.type === 'number' && type.encoding !== 'fixed' && type.encoding !== 'decimal';
  if (isPlainNumber && !text.endsWith('INF')) return out.text(text);
  if (scalar !== PRIMITIVES.bytes) return out.text(jsonOf(text, scalar.type));
  // Base64 has nothing to escape, and a cutout is long.
  out.literal(QUOTE);
  out.text(text);
  out.literal(QUOTE);
}
