import { shapeOf, TEXT_TOKENS, UNNAMED_ITEM, type Field, type Shape } from '#batch';
import { framing } from '../coordinates/coordinate-system.js';
import type { Page } from '../page.js';
import { joinItems, type Document, type Parser } from '../parser.js';
import { DELIMITERS, type ReadOptions } from '../read-options.js';
import { schemaOfTable } from '../table-schema.js';
import { withDecimalPoint } from './csv-decimals.js';
import { Footers } from './csv-footers.js';
import { Joints } from './csv-joints.js';
import { findLayout, type Layout } from './csv-layout.js';
import { isLineBreak, quote, RecordScanner } from './csv-record.js';
import { COMMENT_LIKE_ROW, isComment, isNumber, lineEnd, splitLoosely } from './csv-sample.js';
import { announceColumns } from './vizier-comments.js';

const NULL_WORDS = ['null', 'NULL'].map((word) => Buffer.from(word).readInt32BE());

/** The rows of a table whose layout is known. */
class Table {
  readonly shape: Shape;
  readonly #scanner: RecordScanner;
  readonly #joints: Joints;
  readonly #footers: Footers | undefined;
  #hasNotedComment = false;
  #isAfterGap = false;

  constructor(readonly layout: Layout) {
    const { names, units, ucds, delimiter } = layout;
    this.#scanner = new RecordScanner(DELIMITERS[delimiter]);
    this.#joints = new Joints(layout, this.#scanner);
    this.#footers = names.filter(Boolean).length > 1 ? new Footers(names.findIndex(Boolean)) : undefined;
    const children = [TEXT_TOKENS.untyped.label];
    this.shape = shapeOf({
      kind: 'element',
      name: UNNAMED_ITEM,
      children: names.map((name, i) => ({
        kind: 'element',
        name: name || `column${i + 1}`,
        unit: units[i] || undefined,
        ucd: ucds[i],
        ...framing({ name, ucd: ucds[i] }),
        children,
      })),
    });
  }

  read(page: Page, start: number): number {
    const done = this.#readRows(page, start);
    this.#footers?.checkEnd(page);
    return done;
  }

  #readRows(page: Page, at: number): number {
    const { bytes, end } = page;
    for (;;) {
      while (at < end && isLineBreak(bytes[at])) at++;
      if (at >= end) return end;
      const next = isComment(page, at) ? this.#skipComment(page, at) : this.#readRecord(page, at);
      if (next < 0) return at;
      at = next;
    }
  }

  #skipComment(page: Page, start: number): number {
    const end = lineEnd(page, start);
    if (end === page.end && !page.isLast) return -1;
    const { names, delimiter } = this.layout;
    const line = page.bytes.toString('utf8', start, end);
    if (this.#joints.takesComment(line) || this.#hasNotedComment) return end;
    if (names.length > 1 && splitLoosely(line, DELIMITERS[delimiter]).length === names.length) {
      page.note(start, COMMENT_LIKE_ROW);
      this.#hasNotedComment = true;
    }
    return end;
  }

  #readRecord(page: Page, start: number): number {
    const scanner = this.#scanner;
    const end = scanner.scan(page, start);
    if (end < 0) return end;
    const { values } = scanner.ranges;
    const { length } = this.layout.names;
    let used = scanner.width;
    while (used > 0 && values[2 * used - 2] === values[2 * used - 1]) used--;
    const isEmptyRow = used === 0 && !(length === 1 && scanner.quoted.size > 0);
    const isAfterGap = this.#isAfterGap;
    this.#isAfterGap = isEmptyRow;
    if (isEmptyRow || this.#joints.takesRecord(page, start)) return end;
    if (used > length || scanner.width < length) this.#refuseRecord(page, start, used > length);
    if (isAfterGap) this.#footers?.checkAfterGap(page, start, scanner.texts(page));
    for (let cell = 0; cell < length; cell++) this.#addCell(page, cell);
    page.endItem(start, end, this.shape);
    return end;
  }

  #refuseRecord(page: Page, start: number, isTooWide: boolean): never {
    const cells = this.#scanner.texts(page);
    const { names, delimiter } = this.layout;
    const hints = isTooWide
      ? [`A cell that contains "${DELIMITERS[delimiter]}" needs quotes, and a column needs a name.`]
      : ['The line may be cut off. If it is no row, put "#" in front.'];
    if (isTooWide && !cells.some(isNumber))
      hints.push(`If this is the header, give the option header-line=${page.placeOf(start).line}.`);
    return page.fail(
      start,
      `this row has ${cells.length} cell${cells.length === 1 ? '' : 's'}, but the header has ${names.length}. ${hints.join(' ')}`,
    );
  }

  #addCell(page: Page, cell: number): void {
    const scanner = this.#scanner;
    const { builder, view } = page;
    const start = scanner.ranges.values[2 * cell];
    const end = scanner.ranges.values[2 * cell + 1];
    const isQuoted = scanner.quoted.size > 0 && scanner.quoted.has(cell);
    if (!isQuoted && end - start === 4 && NULL_WORDS.includes(view.getInt32(start))) return builder.textCell('');
    if (this.layout.decimal === 'comma')
      return builder.textCell(withDecimalPoint(scanner.text(page, cell), page, start));
    if (isQuoted) return builder.textCell(scanner.text(page, cell));
    builder.ranges.push(start);
    builder.ranges.push(end);
  }
}

/** CSV, TSV and their relatives. A row is an item, and a column a field. */
export class CsvParser implements Parser {
  schema: readonly Field[] | undefined;
  #table: Table | undefined;

  constructor(private readonly options: ReadOptions) {}

  get dates(): Layout['dates'] | undefined {
    return this.#table?.layout.dates;
  }

  parse(page: Page): number {
    if (this.#table) return this.#table.read(page, 0);
    const layout = findLayout(page, this.options);
    if (!layout) return page.isLast ? page.end : 0;
    const repeated = layout.names
      .filter(Boolean)
      .sort()
      .find((name, i, sorted) => name === sorted[i + 1]);
    if (repeated) page.note(layout.dataStart, `several columns are named "${repeated}"; they are read as a list.`);
    this.#table = new Table(layout);
    this.schema = schemaOfTable(this.#table.shape);
    return this.#table.read(page, layout.dataStart);
  }

  frame(items: readonly Buffer[]): Document {
    const { delimiter, decimal, names, units, ucds } = (this.#table as Table).layout;
    // The line of dashes keeps a first row of dashes from being taken for one.
    const lines = [names, ...(units.length > 0 ? [units] : []), names.map(() => '---')];
    const comments = announceColumns(names, ucds);
    const head = `${[...comments, ...lines.map((cells) => cells.map(quote).join(DELIMITERS[delimiter]))].join('\n')}\n`;
    return {
      options: { format: 'csv', framed: 'yes', delimiter, decimal, 'header-line': String(comments.length + 1) },
      bytes: joinItems(head, items, '\n', '\n'),
    };
  }
}
