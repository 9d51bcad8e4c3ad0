import { Batch, ByteWriter, type BatchBuilder, type Locate } from '#batch';
import { INPUT_LIMITS, isTooDense, ITEM_SIZE, TOO_DENSE, TOO_MANY_CELLS } from '../../limits.js';
import { InputError } from '../../reading/input-error.js';
import type { InputPage } from '../../reading/page.js';
import { ROW } from '../../table/table-column.js';
import { Base64Stream } from './base64-stream.js';
import { BinaryCells, MISSING, readersOf, type BinaryReader } from './binary-cells.js';
import type { VotableField } from './votable-field.js';

const COUNT_BYTES = 4;

function valueCount({ column, stringWidth }: VotableField, elements: number): number {
  if (column.type !== 'string') return elements * column.parts;
  return stringWidth === undefined ? 1 : Math.ceil(elements / stringWidth);
}

/** The rows of a table in BINARY or BINARY2. An item is a row's decoded bytes. */
export class BinaryRows {
  rowsRead = 0;
  readonly #base64 = new Base64Stream();
  readonly #fieldReaders: readonly (readonly BinaryReader[])[];
  /** In BINARY2, a row starts with a bit for each field, which is set if its value is missing. */
  readonly #flagBytes: number;
  /** The number of elements that each field has in the row that was measured last. */
  readonly #elements: number[] = [];
  /** The bytes that have been decoded since the end of the previous page's last row. */
  #decoded = new ByteWriter();
  #rowStart = 0;
  /** The reader of each cell of the page. */
  #readers: BinaryReader[] = [];

  constructor(
    private readonly fields: readonly VotableField[],
    private readonly serialization: 'BINARY' | 'BINARY2',
  ) {
    this.#fieldReaders = fields.map(readersOf);
    this.#flagBytes = serialization === 'BINARY2' ? Math.ceil(fields.length / 8) : 0;
  }

  /** Adds the rows that the text completes. Returns how many of its first characters were base64. */
  read(page: InputPage, text: string): number {
    const { length, chunks } = this.#base64.decode(text);
    for (const chunk of chunks) this.#decoded.append(chunk);
    for (let end; this.#rowStart < this.#decoded.length && (end = this.#measureRow(page)) >= 0; this.rowsRead++) {
      this.#addRow(page);
      page.endItem(this.#rowStart, end);
      this.#rowStart = end;
    }
    return length;
  }

  endStream(page: InputPage): void {
    this.read(page, '=');
    if (this.#rowStart < this.#decoded.length)
      this.#fail(page, "the stream ends inside this row. It is cut off, or doesn't fit the table's fields.");
  }

  finishPage(page: InputPage): void {
    const { builder, start } = page;
    if (builder.length === 0) return;
    const first = this.rowsRead - builder.length;
    const locate: Locate = (row) => `${start.source}, row ${first + row + 1}`;
    const { shapes, shapeIds, bases } = builder.toBatch(locate);
    const bytes = this.#decoded.view();
    page.decoded = bytes;
    const cells = new BinaryCells(bytes, builder.ranges.values, this.#readers);
    page.batch = new Batch(cells, shapes, shapeIds, bases, locate);
    this.#decoded = new ByteWriter();
    this.#decoded.append(bytes, this.#rowStart);
    this.#rowStart = 0;
    this.#readers = [];
  }

  toXml(rows: readonly Buffer[]): Buffer {
    const stream = `<STREAM encoding="base64">${Buffer.concat(rows).toString('base64')}</STREAM>`;
    return Buffer.from(`<${this.serialization}>${stream}</${this.serialization}>`);
  }

  /** Returns where the next row ends, or -1 if it isn't whole yet. */
  #measureRow(page: InputPage): number {
    const { bytes, length } = this.#decoded;
    let at = this.#rowStart + this.#flagBytes;
    for (let i = 0, values = 0; i < this.fields.length; i++) {
      const field = this.fields[i];
      let { elements } = field;
      if (field.isVariable) {
        if (at + COUNT_BYTES > length) return -1;
        elements = bytes.readUInt32BE(at);
        at += COUNT_BYTES;
      }
      this.#elements[i] = elements;
      at += Math.ceil((elements * field.bits) / 8);
      values += valueCount(field, elements);
      if (at - this.#rowStart > INPUT_LIMITS.itemBytes) {
        const excess = `the column "${field.column.name}" takes this row past the limit of ${ITEM_SIZE}.`;
        this.#fail(page, `${excess} The stream may not fit the table's fields.`);
      }
      if (values > INPUT_LIMITS.valuesPerItem) this.#fail(page, TOO_MANY_CELLS);
    }
    if (at === this.#rowStart) this.#fail(page, 'the table has data, but no columns.');
    if (isTooDense(this.fields.length, at - this.#rowStart)) this.#fail(page, `this row ${TOO_DENSE}.`);
    return at > length ? -1 : at;
  }

  #addRow(page: InputPage): void {
    const { builder } = page;
    const { bytes } = this.#decoded;
    let at = this.#rowStart + this.#flagBytes;
    builder.open(ROW);
    for (let i = 0; i < this.fields.length; i++) {
      const field = this.fields[i];
      if (field.isVariable) at += COUNT_BYTES;
      const end = at + Math.ceil((this.#elements[i] * field.bits) / 8);
      const isMissing = this.#flagBytes > 0 && (bytes[this.#rowStart + (i >> 3)] & (0x80 >> (i & 7))) !== 0;
      const count = isMissing && field.isList ? 0 : valueCount(field, this.#elements[i]);
      const fault = this.#addValues(builder, field, isMissing ? [MISSING] : this.#fieldReaders[i], count, at, end);
      if (fault) this.#fail(page, `the column "${field.column.name}" has ${fault}.`);
      at = end;
    }
    builder.close();
  }

  /** Adds the values of one field, or returns what is wrong with one of them. */
  #addValues(
    builder: BatchBuilder,
    { column, bits, stringWidth }: VotableField,
    readers: readonly BinaryReader[],
    count: number,
    start: number,
    end: number,
  ): string | undefined {
    if (count === 0) column.addEmptyList(builder);
    const size = count === 1 ? end - start : (bits * (stringWidth ?? 1)) / 8 / column.parts;
    for (let index = 0; index < count; index++) {
      const reader = readers[index % readers.length];
      const from = start + Math.floor(index * size);
      const to = Math.min(from + Math.ceil(size), end);
      const fault = reader.fault?.(this.#decoded.bytes, from, to);
      if (fault) return fault;
      column.open(builder, index);
      builder.range(column.text, from, to);
      column.close(builder, index);
      this.#readers.push(reader);
    }
    return undefined;
  }

  #fail({ start }: InputPage, reason: string): never {
    throw new InputError(reason, { source: `${start.source}, row ${this.rowsRead + 1}` });
  }
}
