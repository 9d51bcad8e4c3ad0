import { Batch, formatNumeric, IntList, parseDouble, type ByteWriter, type Cells, type Locate } from '#batch';
import { INPUT_LIMITS, TOO_MANY_CELLS } from '../limits.js';
import type { InputPage } from '../reading/page.js';
import { ROW, TableColumn, type TypedColumnLabel } from './table-column.js';
import { SYNTAXES, type Syntax } from './text-syntax.js';

const EXCERPT_CHARACTERS = 40;
const FLOAT_BITS: Partial<Record<TypedColumnLabel['declared'], number>> = {
  float32: 32,
  complex64: 32,
  float64: 64,
  complex128: 64,
};

/** Thrown for a fault in a row. The parser catches it and adds the row's place. */
export class RowError extends Error {}

/** A typed column whose values the input has as text. */
export class TextColumn extends TableColumn {
  /** The width of the column's floats, or 0 if its values are no floats. */
  readonly floatBits: number;
  readonly #syntax: Syntax;
  /** The value that stands for a missing one: as it was declared, as a cell's text, and as a number. */
  readonly #blank: { readonly written: string; readonly text?: string; readonly number: number } | undefined;

  constructor(declaration: TypedColumnLabel, isList = false, blank?: string) {
    super(declaration, isList);
    this.floatBits = FLOAT_BITS[this.type] ?? 0;
    this.#syntax = SYNTAXES[this.type];
    const text = blank === undefined ? '' : this.#syntax.normalize(blank);
    this.#blank = blank && text !== '' ? { written: blank, text, number: this.#rounded(Number(text)) } : undefined;
  }

  isPlain(bytes: Buffer, start: number, end: number): boolean {
    if (!this.#syntax.isPlain(bytes, start, end)) return false;
    return !this.hasBlank || !this.mayBeBlank(parseDouble(bytes, start, end));
  }

  get hasBlank(): boolean {
    return this.#blank !== undefined;
  }

  /** False if a value's nearest double shows that it isn't the one that stands for a missing value. */
  mayBeBlank(value: number): boolean {
    return this.type === 'string' || this.#rounded(value) === this.#blank?.number;
  }

  normalize(written: string): string {
    const blank = this.#blank;
    if (written.trim() === blank?.written) return '';
    const text = this.#syntax.normalize(written);
    if (text === undefined) {
      const excerpt = JSON.stringify(written.trim().slice(0, EXCERPT_CHARACTERS));
      throw new RowError(`the column "${this.name}" has ${excerpt}, which is no ${this.type}.`);
    }
    return (this.floatBits > 0 ? this.#rounded(Number(text)) === blank?.number : text === blank?.text) ? '' : text;
  }

  #rounded(value: number): number {
    return this.floatBits === 32 ? Math.fround(value) : value;
  }
}

/** Rounds the floats of a text table to their declared type when they are asked for. */
class RoundedCells implements Cells {
  constructor(
    private readonly written: Cells,
    private readonly floatBits: Int32Array,
  ) {}

  number(base: number, cell: number): number {
    const value = this.written.number(base, cell);
    return this.#bits(base, cell) === 32 ? Math.fround(value) : value;
  }

  text(base: number, cell: number): string {
    if (this.#bits(base, cell) === 0) return this.written.text(base, cell);
    const value = this.number(base, cell);
    return Number.isNaN(value) ? '' : formatNumeric(value);
  }

  copy(base: number, cell: number, out: ByteWriter): void {
    if (this.#bits(base, cell) === 0) this.written.copy(base, cell, out);
    else out.text(this.text(base, cell));
  }

  #bits(base: number, cell: number): number {
    return this.floatBits[(base >> 1) + cell];
  }
}

/** Adds rows of typed text to a page. A value that doesn't fit its column is a RowError. */
export class TextRows {
  /** The `floatBits` of each cell's column. */
  readonly #floatBits = new IntList();
  #rowStart = 0;

  constructor(readonly page: InputPage) {}

  startRow(): void {
    this.#rowStart = this.#floatBits.length;
    this.page.builder.open(ROW);
  }

  /** Adds a column's single value, given as a byte range of the page. */
  addRange(column: TextColumn, start: number, end: number): void {
    const { builder, bytes } = this.page;
    if (start < end && !column.isPlain(bytes, start, end))
      return this.addTexts(column, [bytes.toString('utf8', start, end)]);
    column.open(builder, 0);
    builder.range(column.text, start, end);
    column.close(builder, 0);
    this.#floatBits.push(column.floatBits);
  }

  /** Adds all values that a column has in this row. */
  addTexts(column: TextColumn, texts: readonly string[]): void {
    const { builder } = this.page;
    if (this.#floatBits.length - this.#rowStart + texts.length > INPUT_LIMITS.valuesPerItem)
      throw new RowError(TOO_MANY_CELLS);
    if (texts.length === 0) column.addEmptyList(builder);
    for (let index = 0; index < texts.length; index++) {
      column.open(builder, index);
      builder.value(column.text, column.normalize(texts[index]));
      column.close(builder, index);
      this.#floatBits.push(column.floatBits);
    }
  }

  endRow(start: number, end: number): void {
    this.page.builder.close();
    this.page.endItem(start, end);
  }

  /** Makes the complete rows the page's batch. It must also be called after a fault. */
  finish(locate: Locate = (row) => this.page.locate(row)): void {
    const { cells, shapes, shapeIds, bases } = this.page.builder.toBatch(locate);
    this.page.batch = new Batch(new RoundedCells(cells, this.#floatBits.values), shapes, shapeIds, bases, locate);
  }
}

/** Returns where a byte range ends without its trailing blanks. */
export function paddingStart(bytes: Buffer, start: number, end: number): number {
  while (end > start && bytes[end - 1] === 0x20) end--;
  return end;
}
