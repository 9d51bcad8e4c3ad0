import {
  BatchBuilder,
  ByteWriter,
  parseNumeric,
  Shared,
  textOf,
  toAtomic,
  withAsciiMinus,
  type Batch,
  type Shape,
  type ValueType,
} from '#batch';
import type { ExpectedColumn } from '#plan';
import { ColumnOrder } from '../column-order.js';
import { isJsonNumber } from '../json/json-text.js';
import { columnsOf, jsonArrayOf, type ShapeColumn } from '../shape-columns.js';
import {
  copyOrConvert,
  linesWriter,
  OutputError,
  type Fill,
  type Program,
  type Writer,
  type WriterOptions,
} from '../writer.js';

/** Unless the output is live, the header waits until this many results have shown their columns. */
const LOOK_AHEAD_RESULTS = 10_000;
/** About what a shape takes for each of its cells. */
const SHAPE_CELL_BYTES = 400;
const FORMULA = /^\s*[=+\-@＝＋－＠]|^[\t\r]/;
/** Signed angles and dashes, which other tools must find as they are. They can name no function and no cell. */
const HARMLESS = /^ *(?:[+-]\d+(?:[ :°′'dhm] {0,2}\d+){0,2}(?:[.,]\d+)?[°′'″"dhms]?|-+|\+) *$/;
const ATTRIBUTE_NAME = /^@[\p{L}\p{N}_.-]+$/u;

/** Spreadsheets may also split at semicolons and tabs. */
function quoted(text: string): string {
  return /[",;\t\r\n]|^[\s#]|\s$|^(?:null|NULL)$/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** An apostrophe keeps a spreadsheet from running text as a formula. */
function textCell(text: string): string {
  return quoted(FORMULA.test(text) && !HARMLESS.test(text) ? `'${text}` : text);
}

function cellOf(text: string, type: ValueType): string {
  const value = toAtomic(text, type);
  return value !== undefined && parseNumeric(text) !== undefined
    ? withAsciiMinus(textOf(value).trim())
    : textCell(textOf(value));
}

/** A list is a JSON array. Undefined where all results of the shape have an empty cell. */
function fillOf({ leaves, isList, isInEmptyList }: ShapeColumn): Fill | undefined {
  if (leaves.length === 0 && !isInEmptyList) return undefined;
  if (isList) return (cells, base, out) => out.text(quoted(jsonArrayOf(leaves, cells, base)));
  const [{ firstCell, type }] = leaves;
  return copyOrConvert(firstCell, isJsonNumber, (text) => cellOf(text, type));
}

function refuseValues(path: string, leaves: readonly Shape[]): Fill {
  return (cells, base) => {
    if (leaves.every(({ firstCell, type }) => toAtomic(cells.text(base, firstCell), type) === undefined)) return;
    throw new OutputError(
      `A result has "${path}", which the CSV header, taken from the first results, lacks. Name the columns in the query, or use the format ndjson or xml.`,
    );
  };
}

/** A line must not be blank, or readers would skip it. */
function neverBlank(fill: Fill | undefined): Fill {
  return (cells, base, out) => {
    const start = out.length;
    fill?.(cells, base, out);
    if (out.length === start) out.text('""');
  };
}

function compileRow(columns: readonly string[], shape: Shape, program: Program): void {
  const unwritten = columnsOf(shape);
  columns.forEach((path, i) => {
    const found = unwritten.get(path);
    const fill = found && fillOf(found);
    unwritten.delete(path);
    if (i > 0) program.text(',');
    if (columns.length === 1) program.value(neverBlank(fill));
    else if (fill) program.value(fill);
  });
  for (const [path, { leaves }] of unwritten) if (leaves.length > 0) program.value(refuseValues(path, leaves));
}

/** Results may share the memory of their whole batch of items, which is too much to hold on to. */
function detached(results: Batch, text: ByteWriter): Batch {
  const builder = new BatchBuilder(text);
  for (let row = 0; row < results.length; row++) {
    builder.copy(results.shape(row), results.cells, results.bases[row]);
    builder.endItem();
  }
  return builder.toBatch(() => 'a result');
}

const rowWriters = new Shared<(results: Batch) => Buffer>(1000);

export class CsvWriter implements Writer {
  readonly head = Buffer.alloc(0);
  #held: Batch[] = [];
  readonly #heldShapes = new Set<Shape>();
  #heldCount = 0;
  #heldBytes = 0;
  #writeRows: ((results: Batch) => Buffer) | undefined;

  constructor(
    private readonly expected: readonly ExpectedColumn[],
    private readonly options: WriterOptions,
  ) {}

  write(results: Batch): Buffer {
    if (this.#writeRows) return this.#writeRows(results);
    if (results.length > 0) this.#hold(results);
    const { isLive, lookAheadBytes = Infinity } = this.options;
    const hasEnough = this.#heldCount > (isLive ? 0 : LOOK_AHEAD_RESULTS) || this.#heldBytes > lookAheadBytes;
    return hasEnough ? this.#start() : this.head;
  }

  close(): Buffer[] {
    return this.#writeRows ? [] : [this.#start()];
  }

  #hold(results: Batch): void {
    const text = new ByteWriter();
    const batch = detached(results, text);
    this.#held.push(batch);
    this.#heldCount += batch.length;
    this.#heldBytes += text.length;
    for (const shape of batch.shapes) {
      if (!this.#heldShapes.has(shape)) this.#heldBytes += shape.endCell * SHAPE_CELL_BYTES;
      this.#heldShapes.add(shape);
    }
  }

  #start(): Buffer {
    const held = this.#held.splice(0);
    const order = new ColumnOrder(this.expected, this.options.isLive);
    for (const shape of this.#heldShapes) order.add(shape);
    this.#heldShapes.clear();
    const columns = order.paths();
    this.#writeRows = rowWriters.get(JSON.stringify(columns), () =>
      linesWriter((shape, program) => compileRow(columns, shape, program)),
    );
    const header = columns.map((path) => (ATTRIBUTE_NAME.test(path) ? path : textCell(path))).join(',');
    return Buffer.concat([Buffer.from(columns.length > 0 ? `${header}\n` : ''), ...held.map(this.#writeRows)]);
  }
}
