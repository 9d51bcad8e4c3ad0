import { parseNumeric, type ByteWriter, type Cells } from '#batch';
import { BIT_READERS, floatReader, integerReader, stringReader } from '../../table/binary-values.js';
import { isUtf8String } from '../../text/utf8.js';
import type { VotableField } from './votable-field.js';

const UNSCALED = { scale: 1, zero: 0, wholeZero: 0n };
const TRUTHS = new Map([
  ...[...Buffer.from('Tt1')].map((byte) => [byte, 'true'] as const),
  ...[...Buffer.from('Ff0')].map((byte) => [byte, 'false'] as const),
  ...[...Buffer.from('? \0')].map((byte) => [byte, ''] as const),
]);

/** Reads the value in a byte range of a stream. A missing value gives NaN and "". */
export interface BinaryReader {
  number(bytes: Buffer, start: number, end: number): number;
  text(bytes: Buffer, start: number, end: number): string;
  /** Says what is wrong with the value. Only types for which some bytes are invalid have this. */
  fault?(bytes: Buffer, start: number, end: number): string | undefined;
}

function fromText(text: BinaryReader['text'], fault?: BinaryReader['fault']): BinaryReader {
  return { text, fault, number: (bytes, start, end) => Number(parseNumeric(text(bytes, start, end))) };
}

export const MISSING = fromText(() => '');

const BOOLEAN = fromText(
  (bytes, start) => TRUTHS.get(bytes[start]) ?? '',
  (bytes, start) => (TRUTHS.has(bytes[start]) ? undefined : `the byte ${bytes[start]}, which is no boolean`),
);

/** Writers disagree on which bit of its byte a lone bit is, and all leave the others 0. */
const LONE_BIT = fromText((bytes, start) => String(bytes[start] !== 0));

const CHARACTERS = fromText(
  (bytes, start, end) => stringReader(end - start).text(bytes, start),
  (bytes, start, end) => (isUtf8String(bytes, start, end) ? undefined : 'text that is neither ASCII nor UTF-8'),
);

const WIDE_CHARACTERS = fromText((bytes, start, end) => {
  let last = start;
  while (last < end && bytes.readUInt16BE(last) !== 0) last += 2;
  while (last > start && bytes.readUInt16BE(last - 2) === 0x20) last -= 2;
  return Buffer.from(bytes.subarray(start, last)).swap16().toString('utf16le');
});

function plainReader({ column, bits }: VotableField): BinaryReader {
  if (column.type === 'boolean') return BOOLEAN;
  if (column.type === 'string') return bits === 8 ? CHARACTERS : WIDE_CHARACTERS;
  return column.floatBits > 0 ? floatReader(column.floatBits / 8, UNSCALED) : integerReader(bits / 8, UNSCALED);
}

/** Returns the readers of a field's values, which are used in rotation. */
export function readersOf(field: VotableField): readonly BinaryReader[] {
  const { column, isList } = field;
  if (column.type === 'bit') return isList ? BIT_READERS : [LONE_BIT];
  const plain = plainReader(field);
  if (!column.hasBlank) return [plain];
  const text: BinaryReader['text'] = (bytes, start, end) => column.normalize(plain.text(bytes, start, end));
  const number: BinaryReader['number'] = (bytes, start, end) => {
    const value = plain.number(bytes, start, end);
    return column.mayBeBlank(value) && text(bytes, start, end) === '' ? NaN : value;
  };
  return [{ ...plain, text, number }];
}

/** Cells that stay in the decoded stream. Each has a reader, and a start and an end in `ranges`. */
export class BinaryCells implements Cells {
  readonly isBinary = true;

  constructor(
    private readonly bytes: Buffer,
    private readonly ranges: Int32Array,
    private readonly readers: readonly BinaryReader[],
  ) {}

  number(base: number, cell: number): number {
    const at = base + 2 * cell;
    return this.readers[at >> 1].number(this.bytes, this.ranges[at], this.ranges[at + 1]);
  }

  text(base: number, cell: number): string {
    const at = base + 2 * cell;
    return this.readers[at >> 1].text(this.bytes, this.ranges[at], this.ranges[at + 1]);
  }

  copy(base: number, cell: number, out: ByteWriter): void {
    out.text(this.text(base, cell));
  }
}
