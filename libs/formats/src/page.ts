import { BatchBuilder, ByteWriter, IntList, type Batch, type Shape } from '#batch';
import { InputError, type InputPlace } from './input-error.js';

/** Room for the values that have to be decoded, which go after the input's bytes. */
const DECODED_BYTES = 4096;

export interface PageStart extends InputPlace {
  readonly line: number;
  readonly column: number;
}

function findLineBreaks(bytes: Buffer, lineBreak: number): { count: number; last: number } {
  let [count, last] = [0, -1];
  for (let at = bytes.indexOf(lineBreak); at >= 0; at = bytes.indexOf(lineBreak, at + 1)) {
    count++;
    last = at;
  }
  return { count, last };
}

/** A stretch of an input, and the items that a parser finds in it. */
export class Page {
  readonly bytes: Buffer;
  readonly view: DataView;
  /** Parsers read up to here. */
  end: number;
  readonly builder: BatchBuilder;
  /** A start and an end for each item. */
  readonly extents = new IntList();
  /** What a user should know although it is no fault. */
  readonly notes: string[] = [];
  /** Set by a parser whose values aren't text, instead of using `builder`. */
  batch: Batch | undefined;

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
  }

  endItem(start: number, end: number, shape?: Shape): Shape {
    this.extents.push(start);
    this.extents.push(end);
    return this.builder.endItem(shape);
  }

  toBatch(): Batch {
    return this.batch ?? this.builder.toBatch((row) => this.#describe(this.extents.values[2 * row]));
  }

  item(row: number): Buffer {
    return this.bytes.subarray(this.extents.values[2 * row], this.extents.values[2 * row + 1]);
  }

  placeOf(offset: number): PageStart {
    const before = this.bytes.subarray(0, offset);
    // Only a text without line feeds counts carriage returns.
    const { count, last } = findLineBreaks(
      before,
      this.bytes.includes(0x0a) || this.bytes.indexOf(0x0d) === this.end - 1 ? 0x0a : 0x0d,
    );
    const { source, line, column } = this.start;
    return {
      source,
      line: line + count,
      column: (count === 0 ? column : 1) + before.toString('utf8', last + 1).length,
    };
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
