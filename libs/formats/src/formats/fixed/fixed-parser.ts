import type { Field } from '#batch';
import { INPUT_LIMITS, isTooDense, MEGABYTE, TOO_DENSE } from '../../limits.js';
import { findDateOrder } from '../../reading/date-order.js';
import type { InputPage } from '../../reading/page.js';
import type { Document, Parser } from '../../reading/parser.js';
import type { DateOptions, ReadOptions } from '../../reading/read-options.js';
import { schemaOfColumns } from '../../table/table-column.js';
import { RowError, TextColumn, TextRows } from '../../table/text-rows.js';
import { SYNTAXES } from '../../table/text-syntax.js';
import { quote } from '../csv/csv-record.js';
import { SAMPLE_BYTES, SAMPLE_RECORDS } from '../csv/csv-sample.js';
import { startOfLastLines } from '../csv/footer-check.js';
import { formatHeader } from '../ecsv/ecsv-header.js';
import type { FixedTable, FixedType, HeaderReader } from './fixed-table.js';
import { linesOf, type Line } from './lines.js';

const HEADER_BYTES_MAX = 16 * MEGABYTE;

function cellsOf({ columns }: FixedTable, row: string): string[] {
  return columns.map(({ start, end }) => row.slice(start, end).trim());
}

/** Infers a column's type. Whole numbers are floats, since later rows may have fractions, unless they are too long. */
function typeOfCells(cells: readonly string[]): FixedType {
  const numbers = cells.map((cell) => SYNTAXES.float64.normalize(cell));
  if (numbers.includes(undefined) || !numbers.some(Boolean)) return 'string';
  return cells.some((cell) => /^[+-]?\d{16,}$/.test(cell)) ? 'int64' : 'float64';
}

/** Parses a table whose header gives each column's position and type. It is stored as ECSV, which has those types. */
export class FixedParser implements Parser {
  schema: readonly Field[] | undefined;
  dates: DateOptions | undefined;
  #table: FixedTable | undefined;
  #columns: readonly TextColumn[] = [];
  #head: string | undefined;

  constructor(
    private readonly readHeader: HeaderReader,
    private readonly options: ReadOptions,
  ) {}

  parse(page: InputPage): number {
    const { end } = page;
    page.end = startOfLastLines(page, Number(this.options.footer ?? 0));
    const start = this.#table ? 0 : this.#start(page);
    const done = start === undefined ? 0 : this.#readRows(page, start);
    return page.isLast ? end : done;
  }

  frame(items: readonly Buffer[]): Document {
    const table = this.#table as FixedTable;
    const columns = table.columns.map((column, i) => ({ ...column, datatype: this.#columns[i].type }));
    this.#head ??= formatHeader({ delimiter: ',', columns });
    const respell = (cell: string, i: number): string => {
      const text = this.#columns[i].normalize(cell);
      return /^#|[",]/.test(text) || (text === '' && i === 0) ? quote(text) : text;
    };
    const rows = items.map((item) => `${cellsOf(table, item.toString()).map(respell).join(',')}\n`);
    return { options: { format: 'ecsv', framed: 'yes' }, bytes: Buffer.from(this.#head + rows.join('')) };
  }

  sizeOf(item: Buffer): number {
    return item.length + this.#columns.length;
  }

  /** Reads the header and returns where the rows start. It waits until the page also has a sample of the rows. */
  #start(page: InputPage): number | undefined {
    const table = this.readHeader(page, this.options);
    if ((table?.dataStart ?? page.end) > HEADER_BYTES_MAX)
      page.fail(0, `the header is larger than the limit of ${HEADER_BYTES_MAX / MEGABYTE} MB.`);
    if (!table) return undefined;
    const { columns, dataStart } = table;
    if (columns.length > INPUT_LIMITS.namesPerItem)
      page.fail(0, `the header has more than ${INPUT_LIMITS.namesPerItem} columns.`);
    const rows: string[][] = [];
    let isSampled = page.isLast;
    for (const { text, end } of linesOf(page, dataStart)) {
      rows.push(cellsOf(table, text));
      if (rows.length < SAMPLE_RECORDS && end - dataStart < SAMPLE_BYTES) continue;
      isSampled = true;
      break;
    }
    if (!isSampled) return undefined;
    this.#table = table;
    this.#columns = columns.map((column, i) => {
      const declared = column.declared ?? typeOfCells(rows.map((cells) => cells[i]));
      return new TextColumn({ ...column, declared }, false, column.blank);
    });
    this.schema = schemaOfColumns(this.#columns);
    this.dates = findDateOrder(
      columns.map(({ name }) => name),
      rows,
    );
    return dataStart;
  }

  #readRows(page: InputPage, start: number): number {
    const table = this.#table as FixedTable;
    const rows = new TextRows(page);
    let done = start;
    try {
      for (const line of linesOf(page, start)) {
        if (!table.skips(page, line)) this.#addRow(rows, table, line);
        done = line.end;
      }
    } finally {
      rows.finish();
    }
    return done;
  }

  #addRow(rows: TextRows, table: FixedTable, { start, end, text }: Line): void {
    const { page } = rows;
    const stray = text.includes('\t') ? text.indexOf('\t') : table.findStray(text);
    if (stray !== undefined)
      page.fail(
        start + Buffer.byteLength(text.slice(0, stray)),
        `${JSON.stringify(text[stray])} stands outside the columns that the header declares, so the row is out of line.`,
      );
    if (isTooDense(this.#columns.length, end - start)) page.fail(start, `this row ${TOO_DENSE}.`);
    try {
      rows.startRow();
      cellsOf(table, text).forEach((cell, i) => rows.addTexts(this.#columns[i], [cell]));
      rows.endRow(start, end);
    } catch (error) {
      throw error instanceof RowError ? page.fail(start, error.message) : error;
    }
  }
}
