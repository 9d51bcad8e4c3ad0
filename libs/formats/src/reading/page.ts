import { BatchBuilder, ByteWriter, IntList, type Batch, type Shape } from '#batch';
import { INPUT_LIMITS, ITEM_TOO_LARGE } from '../limits.js';
import { InputError, type InputPlace } from './input-error.js';

/** The initial room for values that have to be decoded, which are stored after the input's bytes. */
const DECODED_BYTES = 4096;
const PRESIZED_RANGES_MAX = 2 ** 18;

export interface PageStart extends InputPlace {
  readonly line: number;
  readonly column: number;
}

/** Counts the line breaks in a range, and finds the last. A line ends with LF, CR LF or CR. */
function findLineBreaks(bytes: Buffer, start: number, end: number): { count: number; last: number } {
  const range = bytes.subarray(start, end);
  let count = 0;
  let last = -1;
  for (let at = range.indexOf(0x0a); at >= 0; at = range.indexOf(0x0a, at + 1)) {
    count++;
    last = at;
  }
  for (let at = range.indexOf(0x0d); at >= 0; at = range.indexOf(0x0d, at + 1)) {
    if (bytes[start + at + 1] === 0x0a) continue;
    count++;
    last = Math.max(last, at);
  }
  return { count, last: start + last };
}

/** The bytes of an input that a parser gets at once, and the items that it finds in them. */
export class InputPage {
  readonly bytes: Buffer;
  readonly view: DataView;
  /** Parsers read up to this offset. */
  end: number;
  readonly builder: BatchBuilder;
  /** The start and end offsets of each item. */
  readonly extents = new IntList();
  /** Warnings for the user, about things that are no fault. */
  readonly notes: string[] = [];
  /** A parser whose values aren't text sets this instead of using `builder`. */
  batch: Batch | undefined;
  /** A parser sets this if its items are ranges of bytes that it has decoded. `extents` then refer to those bytes. */
  decoded: Buffer | undefined;
  /** The last place that was asked for. Line counting resumes there, since rows are mostly asked for in order. */
  #known: { readonly offset: number; readonly place: PageStart } | undefined;

  constructor(
    chunks: readonly Buffer[],
    readonly start: PageStart,
    public isLast: boolean,
  ) {
    const writer = new ByteWriter(chunks.reduce((sum, chunk) => sum + chunk.length, DECODED_BYTES));
    for (const chunk of chunks) writer.append(chunk);
    this.bytes = writer.view();
    this.view = new DataView(this.bytes.buffer, this.bytes.byteOffset, this.bytes.length);
    this.end = this.bytes.length;
    this.builder = new BatchBuilder(writer);
    this.builder.ranges.reserve(Math.min(this.end >> 3, PRESIZED_RANGES_MAX));
  }

  endItem(start: number, end: number, shape?: Shape): Shape {
    if (end - start > INPUT_LIMITS.itemBytes) this.fail(start, ITEM_TOO_LARGE);
    this.extents.push(start);
    this.extents.push(end);
    return this.builder.endItem(shape);
  }

  toBatch(): Batch {
    return this.batch ?? this.builder.toBatch((row) => this.locate(row));
  }

  locate(row: number): string {
    return this.#describe(this.extents.values[2 * row]);
  }

  item(row: number): Buffer {
    return (this.decoded ?? this.bytes).subarray(this.extents.values[2 * row], this.extents.values[2 * row + 1]);
  }

  placeOf(offset: number): PageStart {
    const from = this.#known && this.#known.offset <= offset ? this.#known : { offset: 0, place: this.start };
    const { count, last } = findLineBreaks(this.bytes, from.offset, offset);
    const { source, line, column } = from.place;
    const place = {
      source,
      line: line + count,
      column: (count === 0 ? column : 1) + this.bytes.toString('utf8', last + 1, offset).length,
    };
    this.#known = { offset, place };
    return place;
  }

  note(offset: number, message: string): void {
    this.notes.push(`${this.#describe(offset)}: ${message}`);
  }

  fail(offset: number, reason: string): never {
    throw new InputError(reason, this.placeOf(offset));
  }

  #describe(offset: number): string {
    return `${this.start.source}, line ${this.placeOf(offset).line}`;
  }
}
