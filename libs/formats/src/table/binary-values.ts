import { formatNumeric, parseDouble } from '#batch';
import { decodeUtf8 } from '../text/utf8.js';

/** Reads one big-endian value at a byte offset. A missing value gives NaN and "". */
export interface FixedWidthReader {
  number(bytes: Buffer, at: number): number;
  text(bytes: Buffer, at: number): string;
}

/** The TSCAL, TZERO and TNULL of FITS. `wholeZero` and `blank` have the last two exactly, if they are whole. */
export interface Scaling {
  readonly scale: number;
  readonly zero: number;
  readonly wholeZero?: bigint;
  readonly blank?: bigint;
}

let lastBytes: Buffer | undefined;
let lastView: DataView = new DataView(new ArrayBuffer(0));

/** Returns a cached view of the bytes, since a view reads a number several times as quickly as a buffer does. */
export function viewOf(bytes: Buffer): DataView {
  if (bytes !== lastBytes) {
    lastBytes = bytes;
    lastView = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  }
  return lastView;
}

function fromNumber(number: FixedWidthReader['number']): FixedWidthReader {
  return {
    number,
    text(bytes, at) {
      const value = number(bytes, at);
      return Number.isNaN(value) ? '' : formatNumeric(value);
    },
  };
}

export function floatReader(size: number, { scale, zero }: Scaling): FixedWidthReader {
  return fromNumber(
    size === 4
      ? (bytes, at) => viewOf(bytes).getFloat32(at) * scale + zero
      : (bytes, at) => viewOf(bytes).getFloat64(at) * scale + zero,
  );
}

function longReader({ scale, zero, wholeZero, blank }: Scaling): FixedWidthReader {
  const read = (bytes: Buffer, at: number): bigint | number => {
    const stored = bytes.readBigInt64BE(at);
    if (stored === blank) return NaN;
    return scale === 1 && wholeZero !== undefined ? stored + wholeZero : Number(stored) * scale + zero;
  };
  return {
    number: (bytes, at) => Number(read(bytes, at)),
    text(bytes, at) {
      const value = read(bytes, at);
      return Number.isNaN(value) ? '' : formatNumeric(value);
    },
  };
}

/** Makes the reader of an integer of `size` bytes. Single bytes are unsigned, and the wider types are signed. */
export function integerReader(size: number, scaling: Scaling): FixedWidthReader {
  if (size === 8) return longReader(scaling);
  const { scale, zero } = scaling;
  const blank = Number(scaling.blank);
  return fromNumber((bytes, at) => {
    const stored = size === 1 ? bytes[at] : size === 2 ? viewOf(bytes).getInt16(at) : viewOf(bytes).getInt32(at);
    return stored === blank ? NaN : stored * scale + zero;
  });
}

export const LOGICAL_READER: FixedWidthReader = {
  number: () => NaN,
  text: (bytes, at) => (bytes[at] === 0x54 ? 'true' : bytes[at] === 0x46 ? 'false' : ''),
};

/** A reader for each bit of a byte, with the most significant first. */
export const BIT_READERS: readonly FixedWidthReader[] = Array.from({ length: 8 }, (_, bit) => ({
  number: () => NaN,
  text: (bytes, at) => String((bytes[at] & (0x80 >> bit)) !== 0),
}));

/** A string ends at its first NUL, and trailing blanks are padding. */
export function stringReader(width: number, decode = decodeUtf8): FixedWidthReader {
  const endOf = (bytes: Buffer, at: number): number => {
    let end = at;
    while (end < at + width && bytes[end] !== 0) end++;
    while (end > at && bytes[end - 1] === 0x20) end--;
    return end;
  };
  return {
    number: (bytes, at) => parseDouble(bytes, at, endOf(bytes, at)),
    text: (bytes, at) => decode(bytes, at, endOf(bytes, at)),
  };
}

/** Wraps a reader, so that a value is missing where the truth value `distance` bytes from it is true. */
export function maskedReader(reader: FixedWidthReader, distance: number): FixedWidthReader {
  return {
    number: (bytes, at) => (bytes[at + distance] === 0x54 ? NaN : reader.number(bytes, at)),
    text: (bytes, at) => (bytes[at + distance] === 0x54 ? '' : reader.text(bytes, at)),
  };
}
