import type { Field } from '#batch';
import type { InputPage } from '../../reading/page.js';
import { joinItems, type Document, type Parser } from '../../reading/parser.js';
import type { ReadOptions } from '../../reading/read-options.js';
import { schemaOfColumns } from '../../table/table-column.js';
import { RowError, TextRows } from '../../table/text-rows.js';
import { SYNTAXES } from '../../table/text-syntax.js';
import { skipSpace } from '../../text/scans.js';
import { COMMENT_LIKE_ROW, isLikeRow } from '../csv/csv-comments.js';
import { isLineBreak, RecordScanner } from '../csv/csv-record.js';
import { isComment, lineEnd } from '../csv/csv-sample.js';
import { EcsvColumn } from './ecsv-column.js';
import { formatHeader, readHeader, SIGNATURE, type EcsvHeader } from './ecsv-header.js';

interface EcsvTable {
  readonly header: EcsvHeader;
  /** The columns, without those that are masks. */
  readonly columns: readonly EcsvColumn[];
  readonly scanner: RecordScanner;
}

function tableOf(header: EcsvHeader): EcsvTable {
  const cells = new Map<string | undefined, number>(header.columns.map(({ name }, cell) => [name, cell]));
  const all = header.columns.map((entry, cell) => new EcsvColumn(entry, cell, cells.get(entry.mask)));
  const masks = new Set(all.map(({ maskCell }) => maskCell));
  // A tab is no padding here, since astropy leaves it without quotes.
  const scanner = new RecordScanner(header.delimiter, 'csv', false);
  return { header, columns: all.filter(({ cell }) => !masks.has(cell)), scanner };
}

function applyMask({ name }: EcsvColumn, values: string[], mask: string[]): string[] {
  const flags = mask.map((flag) => SYNTAXES.boolean.normalize(flag));
  if (flags.length !== values.length || flags.includes(undefined))
    throw new RowError(`the mask of the column "${name}" has no truth value for each of its values.`);
  return values.map((value, i) => (flags[i] === 'true' ? '' : value));
}

/** Parses ECSV, which is CSV under a YAML header that declares the columns. A row is an item. */
export class EcsvParser implements Parser {
  schema: readonly Field[] | undefined;
  #table: EcsvTable | undefined;
  #head: string | undefined;

  constructor(private readonly options: ReadOptions) {}

  parse(page: InputPage): number {
    const rows = new TextRows(page);
    let at = 0;
    try {
      if (!this.#table && (at = this.#readHead(page, skipSpace(page.bytes, 0, page.end))) < 0) return 0;
      const table = this.#table as EcsvTable;
      for (;;) {
        while (at < page.end && isLineBreak(page.bytes[at])) at++;
        if (at >= page.end) return page.end;
        const next = isComment(page, at) ? this.#readComment(rows, at, table) : this.#readRow(rows, at, table);
        if (next < 0) return at;
        at = next;
      }
    } catch (error) {
      if (error instanceof RowError) page.fail(at, error.message);
      throw error;
    } finally {
      rows.finish();
    }
  }

  frame(items: readonly Buffer[]): Document {
    this.#head ??= formatHeader((this.#table as EcsvTable).header);
    const options: ReadOptions = { format: 'ecsv', ...(this.options.comment === 'none' && { comment: 'none' }) };
    return { options, bytes: joinItems(this.#head, items, '\n', '\n') };
  }

  /** Returns where the line of names ends, or -1 if the page ends first. */
  #readHead(page: InputPage, start: number): number {
    const [header, namesStart = 0] = readHeader(page, start) ?? [];
    if (!header) return -1;
    const table = tableOf(header);
    const end = table.scanner.scan(page, namesStart);
    if (end < 0) return end;
    const names = table.scanner.texts(page);
    const other = header.columns.find(({ name }, cell) => name.trim() !== names[cell]?.trim());
    if (other || names.length > header.columns.length) {
      const cause = other
        ? `lacks "${other.name}" where the header has it`
        : 'has more names than the header has columns';
      page.fail(namesStart, `the line with the columns' names ${cause}.`);
    }
    if (this.#table && JSON.stringify(header) !== JSON.stringify(this.#table.header))
      page.fail(start, 'a table with other columns starts here. Read the tables as files of their own.');
    this.#table ??= table;
    this.schema ??= schemaOfColumns(table.columns);
    return end;
  }

  #readComment(rows: TextRows, start: number, table: EcsvTable): number {
    const { page } = rows;
    const { header } = table;
    const end = lineEnd(page, start);
    if (end === page.end && !page.isLast) return -1;
    const line = page.bytes.toString('utf8', start, end);
    if (SIGNATURE.test(line)) return this.#readHead(page, start);
    // astropy writes a first cell that starts with # without quotes.
    if (this.options.comment === 'none') return this.#readRow(rows, start, table);
    const names = header.columns.map(({ name }) => name);
    const hasNumbers = table.columns.some(({ type }) => type !== 'string' && type !== 'boolean');
    const mayBeRow = table.columns[0].type === 'string' && isLikeRow(line, header.delimiter, names, hasNumbers);
    if (mayBeRow && this.options.comment === undefined) page.fail(start, COMMENT_LIKE_ROW);
    return end;
  }

  #readRow(rows: TextRows, start: number, { header, columns, scanner }: EcsvTable): number {
    const { page } = rows;
    const end = scanner.scan(page, start);
    const { width, quoted, ranges } = scanner;
    if (end < 0 || (width === 1 && quoted.size === 0 && ranges.values[0] === ranges.values[1])) return end;
    if (width !== header.columns.length)
      throw new RowError(
        `this row has ${width} cell${width === 1 ? '' : 's'}, but the header has ${header.columns.length}.`,
      );
    rows.startRow();
    for (const column of columns) {
      const { cell, maskCell } = column;
      if (maskCell !== undefined) {
        const values = column.split(scanner.text(page, cell));
        const mask = column.split(scanner.text(page, maskCell));
        rows.addTexts(column, applyMask(column, values, mask));
      } else if (column.dimensions || (quoted.size > 0 && quoted.has(cell)))
        rows.addTexts(column, column.split(scanner.text(page, cell)));
      else rows.addRange(column, ranges.values[2 * cell], ranges.values[2 * cell + 1]);
    }
    rows.endRow(start, end);
    return end;
  }
}
