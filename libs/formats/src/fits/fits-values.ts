import { formatNumeric, parseDouble, type ByteWriter, type Cells } from '#batch';
import { decodeUtf8 } from './fits-text.js';
import { viewOf } from './view-of.js';

/** Reads one big-endian value at a byte offset. A missing value gives NaN and "". */
export interface ValueReader {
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

function fromNumber(number: ValueReader['number']): ValueReader {
  return {
    number,
    text(bytes, at) {
      const value = number(bytes, at);
      return Number.isNaN(value) ? '' : formatNumeric(value);
    },
  };
}

export function floatReader(size: number, { scale, zero }: Scaling): ValueReader {
  return fromNumber(
    size === 4
      ? (bytes, at) => viewOf(bytes).getFloat32(at) * scale + zero
      : (bytes, at) => viewOf(bytes).getFloat64(at) * scale + zero,
  );
}

function longReader({ scale, zero, wholeZero, blank }: Scaling): ValueReader {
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
export function integerReader(size: number, scaling: Scaling): ValueReader {
  if (size === 8) return longReader(scaling);
  const { scale, zero } = scaling;
  const blank = Number(scaling.blank);
  return fromNumber((bytes, at) => {
    const stored = size === 1 ? bytes[at] : size === 2 ? viewOf(bytes).getInt16(at) : viewOf(bytes).getInt32(at);
    return stored === blank ? NaN : stored * scale + zero;
  });
}

export const LOGICAL_READER: ValueReader = {
  number: () => NaN,
  text: (bytes, at) => (bytes[at] === 0x54 ? 'true' : bytes[at] === 0x46 ? 'false' : ''),
};

/** A reader for each bit of a byte, with the most significant first. */
export const BIT_READERS: readonly ValueReader[] = Array.from({ length: 8 }, (_, bit) => ({
  number: () => NaN,
  text: (bytes, at) => String((bytes[at] & (0x80 >> bit)) !== 0),
}));

/** A string ends at its first NUL, and trailing blanks are padding. */
export function stringReader(width: number, decode = decodeUtf8): ValueReader {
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
export function maskedReader(reader: ValueReader, distance: number): ValueReader {
  return {
    number: (bytes, at) => (bytes[at + distance] === 0x54 ? NaN : reader.number(bytes, at)),
    text: (bytes, at) => (bytes[at + distance] === 0x54 ? '' : reader.text(bytes, at)),
  };
}

/** Where a row has a value, and how to read it. */
export interface Slot {
  readonly offset: number;
  readonly reader: ValueReader;
}

/** The cells of fixed-size rows, left as they are in the file. A base is a row's byte offset. */
export class FitsCells implements Cells {
  readonly isBinary = true;

  constructor(
    private readonly bytes: Buffer,
    private readonly slots: readonly Slot[],
  ) {}

  number(base: number, cell: number): number {
    const { offset, reader } = this.slots[cell];
    return reader.number(this.bytes, base + offset);
  }

  text(base: number, cell: number): string {
    const { offset, reader } = this.slots[cell];
    return reader.text(this.bytes, base + offset);
  }

  copy(base: number, cell: number, out: ByteWriter): void {
    out.text(this.text(base, cell));
  }
}
