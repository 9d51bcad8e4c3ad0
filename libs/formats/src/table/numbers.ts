import { parseDouble, withAsciiMinus } from '#batch';
import { textAt, type Chunk, type Texts } from './chunk.js';

/** A double holds any whole number of up to this many characters. */
export const EXACT_BYTES_MAX = 15;

const ARRAYS = {
  int8: Int8Array,
  uint8: Uint8Array,
  int16: Int16Array,
  uint16: Uint16Array,
  int32: Int32Array,
  uint32: Uint32Array,
  int64: BigInt64Array,
  uint64: BigUint64Array,
  float32: Float32Array,
  float64: Float64Array,
};

export type NumberType = keyof typeof ARRAYS;
export type Numbers = InstanceType<(typeof ARRAYS)[NumberType]>;

export function wholeAt(texts: Texts, index: number): bigint {
  const start = texts.offsets[index];
  const end = texts.offsets[index + 1];
  if (end - start <= EXACT_BYTES_MAX) return BigInt(parseDouble(texts.bytes, start, end));
  const text = textAt(texts, index);
  return BigInt(text.length === end - start ? text : withAsciiMinus(text));
}

/** Parses a text that is known to be a number, so that a long one can go straight to the built-in conversion. */
export function doubleAt({ bytes, offsets }: Texts, index: number): number {
  const start = offsets[index];
  const end = offsets[index + 1];
  const quick = end - start > EXACT_BYTES_MAX ? Number(bytes.toString('latin1', start, end)) : NaN;
  return Number.isNaN(quick) ? parseDouble(bytes, start, end) : quick;
}

/** Parses a column's values as the type that was chosen for them. A missing one is the blank, or else NaN or 0. */
export function numbersOf(texts: Texts, type: NumberType, blank?: bigint): Numbers {
  const { offsets } = texts;
  const numbers = new ARRAYS[type](offsets.length - 1);
  const isLong = type === 'int64' || type === 'uint64';
  const [valueAt, missing] = isLong ? [wholeAt, blank ?? 0n] : [doubleAt, Number(blank)];
  for (let i = 0; i < numbers.length; i++) numbers[i] = offsets[i] === offsets[i + 1] ? missing : valueAt(texts, i);
  return numbers;
}

/** Like `numbersOf`, for a column that the chunk holds as doubles. Returns undefined for any other column. */
export function binaryNumbersOf({ columns }: Chunk, path: string, type: string, blank?: bigint): Numbers | undefined {
  const values = columns.get(path);
  if (!values || 'offsets' in values || !(type in ARRAYS) || type.endsWith('int64')) return undefined;
  const numbers = new ARRAYS[type as NumberType](values.length) as Float64Array<ArrayBuffer>;
  numbers.set(blank === undefined ? values : values.map((value) => (Number.isNaN(value) ? Number(blank) : value)));
  return numbers;
}

export function isTrue({ bytes, offsets }: Texts, index: number): boolean {
  return offsets[index + 1] > offsets[index] && bytes[offsets[index]] === 0x74;
}
