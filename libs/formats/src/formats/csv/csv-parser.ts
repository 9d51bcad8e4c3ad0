import type { Field } from '#batch';
import { InputPage } from '../../reading/page.js';
import { joinItems, type Document, type Parser } from '../../reading/parser.js';
import { DELIMITERS, type ReadOptions } from '../../reading/read-options.js';
import { schemaOfTable } from '../../reading/table-schema.js';
import { findLayout, type CsvLayout } from './csv-layout.js';
import { quote } from './csv-record.js';
import { CsvTable, scannerOf } from './csv-table.js';
import { startOfLastLines } from './footer-check.js';
import { announceColumns } from './vizier-comments.js';

/** Rewrites space-separated rows with tabs, so that a document can be read without the columns' positions. */
function withTabs(items: readonly Buffer[], layout: CsvLayout): Buffer[] {
  const page = new InputPage([joinItems('', items, '\n', '')], { source: 'a document', line: 1, column: 1 }, true);
  const scanner = scannerOf(layout);
  const respell = (cell: string, index: number): string => {
    if (cell === '') return 'null';
    return scanner.quoted.has(index) || /^[#"]|\t/.test(cell) ? quote(cell) : cell;
  };
  let start = 0;
  return items.map((item) => {
    scanner.scan(page, start);
    start += item.length + 1;
    return Buffer.from(scanner.texts(page).slice(0, layout.names.length).map(respell).join('\t'));
  });
}

/** Parses CSV, TSV, and tables with spaces between their cells. A row is an item, and a column is a field. */
export class CsvParser implements Parser {
  schema: readonly Field[] | undefined;
  #table: CsvTable | undefined;

  constructor(private readonly options: ReadOptions) {}

  get dates(): CsvLayout['dates'] | undefined {
    return this.#table?.layout.dates;
  }

  parse(page: InputPage): number {
    const { end } = page;
    // The lines that may turn out to be the last wait for the next page.
    page.end = startOfLastLines(page, Number(this.options.footer ?? 0));
    const done = this.#table ? this.#table.read(page, 0) : this.#start(page);
    return page.isLast ? end : done;
  }

  frame(items: readonly Buffer[]): Document {
    const { layout } = this.#table as CsvTable;
    const { marks, names, units, ucds } = layout;
    const isSpaced = layout.delimiter === 'space';
    const delimiter = isSpaced ? 'tab' : layout.delimiter;
    // The line of dashes is always written, so that a first row of dashes isn't taken for it.
    const lines = [names, ...(units.length > 0 ? [units] : []), names.map(() => '---')];
    const comments = announceColumns(names, ucds);
    const head = `${[...comments, ...lines.map((cells) => cells.map(quote).join(DELIMITERS[delimiter]))].join('\n')}\n`;
    const options: ReadOptions = {
      format: 'csv',
      framed: 'yes',
      delimiter,
      decimal: marks.decimal ?? 'point',
      'header-line': String(comments.length + 1),
      ...(marks.thousands && { thousands: marks.thousands }),
      ...(this.options.comment === 'none' && { comment: 'none' }),
    };
    return { options, bytes: joinItems(head, isSpaced ? withTabs(items, layout) : items, '\n', '\n') };
  }

  #start(page: InputPage): number {
    const layout = findLayout(page, this.options);
    if (!layout) return 0;
    const repeated = layout.names
      .filter(Boolean)
      .sort()
      .find((name, i, sorted) => name === sorted[i + 1]);
    if (repeated) page.note(layout.dataStart, `several columns are named "${repeated}"; they are read as a list.`);
    this.#table = new CsvTable(layout, this.options);
    this.schema = schemaOfTable(this.#table.shape);
    return this.#table.read(page, layout.dataStart);
  }
}
