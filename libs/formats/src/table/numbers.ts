import { parseDouble, withAsciiMinus } from '#batch';
import { textAt, type Texts } from './chunk.js';
import type { NumberType } from './columns.js';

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

export type Numbers = InstanceType<(typeof ARRAYS)[NumberType]>;

export function exactWhole(text: string): bigint {
  return BigInt(withAsciiMinus(text));
}

/** The values of a column that the type was chosen for. A missing one is the blank, or else NaN or 0. */
export function numbersOf(texts: Texts, type: NumberType, blank?: bigint): Numbers {
  const { bytes, offsets } = texts;
  const count = offsets.length - 1;
  if (type === 'int64' || type === 'uint64') {
    const longs = new ARRAYS[type](count);
    for (let i = 0; i < count; i++) {
      const value = parseDouble(bytes, offsets[i], offsets[i + 1]);
      if (Number.isNaN(value)) longs[i] = blank ?? 0n;
      else longs[i] = Number.isSafeInteger(value) ? BigInt(value) : exactWhole(textAt(texts, i));
    }
    return longs;
  }
  const [numbers, missing] = [new ARRAYS[type](count), Number(blank)];
  for (let i = 0; i < count; i++)
    numbers[i] = offsets[i] === offsets[i + 1] ? missing : parseDouble(bytes, offsets[i], offsets[i + 1]);
  return numbers;
}

export function isTrue({ bytes, offsets }: Texts, index: number): boolean {
  return offsets[index + 1] > offsets[index] && bytes[offsets[index]] === 0x74;
}
