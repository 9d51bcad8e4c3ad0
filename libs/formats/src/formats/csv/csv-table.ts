import { shapeOf, TEXT_TOKENS, UNNAMED_ITEM, type Shape } from '#batch';
import { framing } from '../../coordinates/coordinate-system.js';
import type { InputPage } from '../../reading/page.js';
import { DELIMITERS, type ReadOptions } from '../../reading/read-options.js';
import { ConcatenationCheck } from './concatenation-check.js';
import { COMMENT_LIKE_ROW, isLikeRow } from './csv-comments.js';
import type { CsvLayout } from './csv-layout.js';
import { isLineBreak, RecordScanner } from './csv-record.js';
import { hasValue, isComment, isRule, lineEnd } from './csv-sample.js';
import { FOOTER_ADVICE, FooterCheck } from './footer-check.js';
import { hasOtherMarks, MarkCheck, plainNumber } from './number-marks.js';
import { SpacedScanner } from './spaced-scanner.js';

const LOWER_NULL = Buffer.from('null').readInt32BE();
const UPPER_NULL = Buffer.from('NULL').readInt32BE();
const RULE_BYTES = Buffer.from('-=');

function isNullWord(view: DataView, start: number, end: number): boolean {
  return end - start === 4 && (view.getInt32(start) === LOWER_NULL || view.getInt32(start) === UPPER_NULL);
}

export function scannerOf({ delimiter, spacing, quoting }: CsvLayout): RecordScanner {
  return spacing ? new SpacedScanner(spacing, quoting) : new RecordScanner(DELIMITERS[delimiter], quoting);
}

function shapeOfRows({ names, units, ucds }: CsvLayout): Shape {
  const children = [TEXT_TOKENS.untyped.label];
  return shapeOf({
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

/** Reads the rows of a table whose layout is known. A document's rows were checked before, and skip those checks. */
export class CsvTable {
  readonly shape: Shape;
  readonly #scanner: RecordScanner;
  readonly #concatenation: ConcatenationCheck | undefined;
  readonly #footers: FooterCheck | undefined;
  readonly #markCheck: MarkCheck | undefined;
  readonly #hasOtherMarks: boolean;
  /** An ambiguous row before this offset of the first page puts the layout in doubt, so no row is handed on. */
  #sampleEnd: number;
  #isAfterGap = false;
  #isAfterRule = false;

  constructor(
    readonly layout: CsvLayout,
    private readonly options: ReadOptions,
  ) {
    const { names, marks, delimiter } = layout;
    this.shape = shapeOfRows(layout);
    this.#scanner = scannerOf(layout);
    this.#hasOtherMarks = hasOtherMarks(marks);
    this.#sampleEnd = layout.sampleEnd;
    if (options.framed) return;
    this.#concatenation = new ConcatenationCheck(layout, this.#scanner, options.comment);
    this.#markCheck = new MarkCheck(marks, delimiter, options.decimal);
    if (options.footer === undefined && names.filter(Boolean).length > 1)
      this.#footers = new FooterCheck(this.#scanner, names.findIndex(Boolean));
  }

  /** Adds the rows from `start` on to the page, and returns how many bytes it has consumed. */
  read(page: InputPage, start: number): number {
    const done = this.#readRows(page, start);
    this.#sampleEnd = 0;
    return done;
  }

  #readRows(page: InputPage, at: number): number {
    const { bytes, end } = page;
    const hasComments = this.options.comment !== 'none';
    for (;;) {
      while (at < end && isLineBreak(bytes[at])) at++;
      if (at >= end) return end;
      const next = hasComments && isComment(page, at) ? this.#skipComment(page, at) : this.#readRecord(page, at);
      if (next < 0) return at;
      at = next;
    }
  }

  #skipComment(page: InputPage, start: number): number {
    const end = lineEnd(page, start);
    if (end === page.end && !page.isLast) return -1;
    const { names, delimiter, hasValues } = this.layout;
    const line = page.bytes.toString('utf8', start, end);
    if (!this.#concatenation || this.#concatenation.takesComment(page, start, line) || this.options.comment) return end;
    if (names.length > 1 && isLikeRow(line, DELIMITERS[delimiter], names, hasValues))
      this.#refuseDoubt(page, start, COMMENT_LIKE_ROW);
    return end;
  }

  #readRecord(page: InputPage, start: number): number {
    const scanner = this.#scanner;
    const end = scanner.scan(page, start);
    if (end < 0) return end;
    const { values } = scanner.ranges;
    const { names, delimiter } = this.layout;
    const { length } = names;
    let used = scanner.width;
    while (used > 0 && values[2 * used - 2] === values[2 * used - 1]) used--;
    // A spreadsheet's empty row has delimiters, but in one column or between spaces, quotes alone make a row.
    const isEmptyRow =
      used === 0 && !(scanner.quoted.size > 0 && (length === 1 || (delimiter === 'space' && !this.options.framed)));
    if (!isEmptyRow && this.#footers?.needsMore(page, end)) return -1;
    const isAfterGap = this.#isAfterGap;
    this.#isAfterGap = isEmptyRow;
    if (isEmptyRow || this.#isNoRow(page, start)) return end;
    const doubt = this.#doubtOf(page, start, end, isAfterGap, used);
    if (doubt) this.#refuseDoubt(page, start, doubt);
    if (used > length || scanner.width < length) this.#refuseRecord(page, start, used > length);
    if (this.#hasOtherMarks || scanner.quoted.size > 0)
      for (let cell = 0; cell < length; cell++) this.#addCell(page, cell);
    else this.#addPlainCells(page, length);
    page.endItem(start, end, this.shape);
    return end;
  }

  /** Whether the last record is part of a repeated header, or dashes that close the table. */
  #isNoRow(page: InputPage, start: number): boolean {
    if (!this.#concatenation) return false;
    if (this.#concatenation.takesRecord(page, start)) {
      this.#isAfterRule = false;
      return true;
    }
    const first = this.#scanner.ranges.values[0];
    const { bytes } = page;
    const mayBeRule =
      this.layout.hasRule &&
      RULE_BYTES.includes(bytes[first]) &&
      !(bytes[first + 1] >= 0x2e && bytes[first + 1] <= 0x39);
    if (!mayBeRule || !isRule({ cells: this.#scanner.texts(page).map((cell) => cell.trim()) })) return false;
    this.#isAfterRule = true;
    return true;
  }

  #doubtOf(page: InputPage, start: number, end: number, isAfterGap: boolean, used: number): string | undefined {
    const scanner = this.#scanner;
    if (this.#isAfterRule && this.options.footer === undefined)
      return `this line stands under dashes, as a total or another table does. ${FOOTER_ADVICE}`;
    const footer = this.#footers?.doubtOf(page, end, isAfterGap);
    if (footer) return footer;
    if (scanner instanceof SpacedScanner && scanner.splitName !== undefined)
      return `"${scanner.splitName}" may be one name, and then this row lacks a cell. Put the name in quotes and write "" for the missing cell; if they are two cells, give the option delimiter=space.`;
    return used > this.layout.names.length ? undefined : this.#markCheck?.doubtOf(page, scanner, start, end);
  }

  #refuseDoubt(page: InputPage, start: number, reason: string): never {
    if (start < this.#sampleEnd) page.batch = page.toBatch().slice(0, 0);
    return page.fail(start, reason);
  }

  #refuseRecord(page: InputPage, start: number, isTooWide: boolean): never {
    const cells = this.#scanner.texts(page);
    const { names, delimiter, spacing } = this.layout;
    const hints = isTooWide
      ? [`A cell that contains "${DELIMITERS[delimiter]}" needs quotes, and a column needs a name.`]
      : [
          'The line may be cut off. If it is no row, put "# " in front, or leave out the last lines with the option footer.',
        ];
    if (delimiter === 'space' && !isTooWide) hints.push('Between spaces, an empty cell is written "".');
    if (isTooWide && !hasValue({ cells }))
      hints.push(`If this is the header, give the option header-line=${page.placeOf(start).line}.`);
    const reason = `this row has ${cells.length} cell${cells.length === 1 ? '' : 's'}, but the header has ${names.length}. ${hints.join(' ')}`;
    // Between spaces, such a row also puts in doubt how the others were split.
    return spacing ? this.#refuseDoubt(page, start, reason) : page.fail(start, reason);
  }

  #addPlainCells({ builder: { ranges }, view }: InputPage, count: number): void {
    ranges.reserve(2 * count);
    const scanned = this.#scanner.ranges.values;
    const { values, length } = ranges;
    for (let at = 0; at < 2 * count; at += 2) {
      values[length + at] = scanned[at];
      values[length + at + 1] = isNullWord(view, scanned[at], scanned[at + 1]) ? scanned[at] : scanned[at + 1];
    }
    ranges.length += 2 * count;
  }

  #addCell(page: InputPage, cell: number): void {
    const scanner = this.#scanner;
    const { builder, view } = page;
    const start = scanner.ranges.values[2 * cell];
    const end = scanner.ranges.values[2 * cell + 1];
    const isQuoted = scanner.quoted.size > 0 && scanner.quoted.has(cell);
    if (!isQuoted && isNullWord(view, start, end)) return builder.textCell('');
    if (this.#hasOtherMarks) return builder.textCell(plainNumber(scanner.text(page, cell), this.layout.marks));
    if (isQuoted) return builder.textCell(scanner.text(page, cell));
    builder.ranges.push(start);
    builder.ranges.push(end);
  }
}
