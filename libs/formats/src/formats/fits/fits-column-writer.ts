import { endianness } from 'node:os';
import { viewOf } from '../../table/binary-values.js';
import { buildTexts, scalarsOf, textAt, valuesOf, type Chunk, type Texts } from '../../table/chunk.js';
import type { OutputColumn, OutputType } from '../../table/columns.js';
import { binaryNumbersOf, isTrue, numbersOf, type Numbers, type NumberType } from '../../table/numbers.js';
import { rowTexts, type Escaper } from '../../table/text.js';
import { scanUntil } from '../../text/scans.js';

interface Form {
  readonly code: string;
  readonly bytes: number;
  /** FITS stores an unsigned number as a signed one, by subtracting this offset. */
  readonly zero?: bigint;
}

/** How each type is stored. `int8` is absent, since readers take its offset for a scaling and make floats of it. */
export const FORMS: Partial<Record<OutputType, Form>> = {
  boolean: { code: 'L', bytes: 1 },
  string: { code: 'A', bytes: 1 },
  uint8: { code: 'B', bytes: 1 },
  int16: { code: 'I', bytes: 2 },
  int32: { code: 'J', bytes: 4 },
  int64: { code: 'K', bytes: 8 },
  uint16: { code: 'I', bytes: 2, zero: 2n ** 15n },
  uint32: { code: 'J', bytes: 4, zero: 2n ** 31n },
  uint64: { code: 'K', bytes: 8, zero: 2n ** 63n },
  float32: { code: 'E', bytes: 4 },
  float64: { code: 'D', bytes: 8 },
};

/** An array's descriptor is a length and an offset in the heap, of 32 bits each. */
const DESCRIPTOR_BYTES = 8;
const scanPrintable = scanUntil((byte) => byte < 0x20 || byte > 0x7e);

/** Writes a column's cells for `count` rows from `first` on, `stride` bytes apart, into rows that are all zeros. */
type PutCells = (first: number, count: number, out: Buffer, at: number, stride: number) => void;

function copier(source: Buffer, startOf: (row: number) => number): PutCells {
  const from = viewOf(source);
  return (first, count, out, at, stride) => {
    const to = viewOf(out);
    for (let row = first, next = startOf(row); row < first + count; at += stride) {
      const end = startOf(++row);
      let place = at;
      for (; next + 4 <= end; next += 4, place += 4) to.setInt32(place, from.getInt32(next, true), true);
      while (next < end) out[place++] = source[next++];
    }
  };
}

function truthsAs(texts: Texts, yes: string, no: string): Texts {
  const { offsets } = texts;
  return buildTexts(offsets.length - 1, (i) => (offsets[i] === offsets[i + 1] ? '' : isTrue(texts, i) ? yes : no));
}

/** Stores truth values as 0 and 1 where astropy would misread them: if any is missing, or they are in the heap. */
function storedColumn(column: OutputColumn): OutputColumn {
  const { type, isList, fixedLength, hasMissing } = column;
  if (type !== 'boolean') return column;
  if (isList && !fixedLength) return { ...column, type: hasMissing ? 'float32' : 'uint8' };
  return hasMissing ? { ...column, type: 'uint8', blank: 255n } : column;
}

/** Writes a column of a binary table. `measure` must see all chunks before anything else is asked for. */
export class FitsColumnWriter {
  readonly column: OutputColumn;
  readonly form: Form;
  /** Whether the column has lists of differing lengths, which are stored in the heap. */
  readonly isInHeap: boolean;
  readonly #hasTruths: boolean;
  /** The length of the column's longest text or list. */
  #longest = 1;
  #members = 0;

  constructor(
    column: OutputColumn,
    private readonly escaper: Escaper,
  ) {
    this.column = storedColumn(column);
    this.form = FORMS[this.column.type] as Form;
    this.isInHeap = column.isList && !column.fixedLength && column.type !== 'string';
    this.#hasTruths = column.type === 'boolean';
  }

  get heapBytes(): number {
    return this.isInHeap ? this.#members * this.form.bytes : 0;
  }

  get width(): number {
    return this.isInHeap ? DESCRIPTOR_BYTES : this.#longest * this.form.bytes;
  }

  get tform(): string {
    const { code } = this.form;
    return this.isInHeap ? `P${code}(${this.#longest})` : `${this.#longest > 1 ? this.#longest : ''}${code}`;
  }

  measure(chunk: Chunk): void {
    const { type, isList, path } = this.column;
    if (type !== 'string' && !isList) return;
    const bounds = type === 'string' ? this.#texts(chunk).offsets : valuesOf(chunk, path).starts;
    for (let row = 0; row < chunk.rows; row++) this.#longest = Math.max(this.#longest, bounds[row + 1] - bounds[row]);
    this.#members += bounds[chunk.rows];
  }

  /** Returns the writer of a chunk's cells, and how much of the heap its lists take from `heapOffset` on. */
  cells(chunk: Chunk, heapOffset: number): [put: PutCells, heapBytes: number] {
    const { type, isList, path } = this.column;
    const { bytes: size } = this.form;
    if (type === 'string') {
      const { bytes, offsets } = this.#texts(chunk);
      return [copier(bytes, (row) => offsets[row]), 0];
    }
    const { width } = this;
    const numbers = isList ? undefined : binaryNumbersOf(chunk, path, type, this.column.blank);
    if (numbers) return [copier(this.#bytesOf(numbers), (row) => row * width), 0];
    const values = valuesOf(chunk, path);
    if (!this.isInHeap) return [copier(this.#stored(isList ? values : scalarsOf(values)), (row) => row * width), 0];
    const { starts } = values;
    const put: PutCells = (first, count, out, at, stride) => {
      for (let row = first; row < first + count; row++, at += stride) {
        out.writeInt32BE(starts[row + 1] - starts[row], at);
        out.writeInt32BE(heapOffset + starts[row] * size, at + 4);
      }
    };
    return [put, starts[chunk.rows] * size];
  }

  heapOf(chunk: Chunk): Buffer {
    return this.#stored(valuesOf(chunk, this.column.path));
  }

  #texts(chunk: Chunk): Texts {
    const texts = rowTexts(valuesOf(chunk, this.column.path), this.column);
    if (scanPrintable(texts.bytes, 0, texts.bytes.length) === texts.bytes.length) return texts;
    return buildTexts(chunk.rows, (row) => this.escaper.escape(textAt(texts, row), this.column));
  }

  #stored(texts: Texts): Buffer {
    const { type, blank } = this.column;
    if (type === 'boolean') return truthsAs(texts, 'T', 'F').bytes;
    return this.#bytesOf(numbersOf(this.#hasTruths ? truthsAs(texts, '1', '0') : texts, type as NumberType, blank));
  }

  #bytesOf(numbers: Numbers): Buffer {
    const bytes = Buffer.from(numbers.buffer);
    const { bytes: size, zero } = this.form;
    if (size > 1 && endianness() === 'LE') bytes[size === 2 ? 'swap16' : size === 4 ? 'swap32' : 'swap64']();
    if (zero) for (let at = 0; at < bytes.length; at += size) bytes[at] ^= 0x80;
    return bytes;
  }
}
