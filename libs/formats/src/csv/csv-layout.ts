import { INPUT_LIMITS } from '../limits.js';
import type { Page } from '../page.js';
import { DELIMITERS, type ReadOptions } from '../read-options.js';
import { TOO_MANY_CELLS } from './csv-record.js';
import {
  chooseSample,
  COMMA_DECIMAL,
  isNumber,
  isRule,
  lineEnd,
  readComment,
  type Row,
  type Sample,
} from './csv-sample.js';
import { readAnnouncements } from './vizier-comments.js';

/** What the top of a table says about the rest. */
export interface Layout {
  readonly delimiter: Sample['delimiter'];
  readonly decimal: NonNullable<ReadOptions['decimal']>;
  /** As written. A column without a name has "". */
  readonly names: readonly string[];
  readonly units: readonly string[];
  readonly ucds: readonly (string | undefined)[];
  /** The name that VizieR gives the table. */
  readonly title?: string;
  /** Whether a line of dashes stands above the rows. */
  readonly hasRule: boolean;
  readonly dataStart: number;
}

/** The number of cells up to the last that isn't empty. */
function usedWidth({ cells }: Row): number {
  return cells.findLastIndex(Boolean) + 1;
}

function findCommentedHeader(page: Page, sample: Sample): Row | undefined {
  for (const start of sample.comments.toReversed()) {
    const row = readComment(page, start, sample);
    if (row.cells.length === sample.width && usedWidth(row) > 0 && !row.cells.some(isNumber) && !isRule(row))
      return row;
  }
  return undefined;
}

/** The sample starts at the line that was named. */
function givenHeader(page: Page, sample: Sample): Row {
  const comment = sample.comments.length > 0 ? readComment(page, sample.comments[0], sample) : undefined;
  return comment && usedWidth(comment) > 0 ? comment : sample.rows[0];
}

/** The header is the widest row of names above the numbers. Narrower rows above it are titles. */
function findHeader(page: Page, sample: Sample): Row {
  const { rows, width } = sample;
  const firstData = rows.findIndex(
    (row) => row.cells.some(isNumber) && row.cells.length >= width && usedWidth(row) > width / 2,
  );
  const above = rows.slice(0, firstData < 0 ? undefined : firstData).filter((row) => !row.cells.some(isNumber));
  const [widest] = above.toSorted((a, b) => usedWidth(b) - usedWidth(a));
  const commented = findCommentedHeader(page, sample);
  // In a table of text alone, a comment is the header only if it reads like one.
  if (firstData < 0 && width > 1 && commented?.cells.every((cell) => /^\S+$/.test(cell))) return commented;
  if (widest && (firstData < 0 || usedWidth(widest) > Math.min(1, width - 1))) return widest;
  if (commented) return commented;
  const row = rows[Math.max(0, firstData)];
  // Names such as 2024 are whole numbers, beside at least one word.
  if (!row.cells.every(isNumber) && row.cells.every((cell) => !isNumber(cell) || /^\d+$/.test(cell))) {
    page.note(row.start, 'this was taken for the header, although it has numbers. If it is a row, add a header.');
    return row;
  }
  return page.fail(
    row.start,
    "found numbers where the columns' names should be. Add a header, or name its line with the option header-line.",
  );
}

/** Commas are decimal marks if no number has a point and some comma can't be a thousands separator. */
function findDecimalMark({ delimiter, rows }: Sample): Layout['decimal'] {
  const cells = rows.flatMap((row) => row.cells);
  const hasPoint = cells.some(
    (cell) => isNumber(cell) && !cell.includes(',') && cell.includes('.') && !/^[+−-]?\d{1,3}\.\d{3}$/.test(cell),
  );
  const hasComma = cells.some(
    (cell) => COMMA_DECIMAL.test(cell) && !/^[+−-]?(?:[1-9]\d{0,2},\d{3}|0\d+,\d+)$/.test(cell),
  );
  return delimiter !== 'comma' && hasComma && !hasPoint ? 'comma' : 'point';
}

/** No numbers, but text above numbers. It may as well be a row of "n/a", so it is kept. */
function looksLikeUnits([first, second]: readonly Row[]): boolean {
  if (second === undefined || first.cells.some(isNumber)) return false;
  return first.cells.some((cell, i) => !/^(?:null|nan)?$/i.test(cell) && isNumber(second.cells[i] ?? ''));
}

/** -1 if the page ends first. */
function startOfLine(page: Page, line: number): number {
  let at = 0;
  for (let passed = 1; passed < line; passed++) {
    at = lineEnd(page, at);
    if (at + 1 >= page.end)
      return page.isLast
        ? page.fail(page.end, `the input ends before line ${line}, which was given as its header.`)
        : -1;
    at += page.bytes[at] === 0x0d && page.bytes[at + 1] === 0x0a ? 2 : 1;
  }
  return at;
}

/** Undefined if the page ends too early to tell, or the input has no rows. */
export function findLayout(page: Page, options: ReadOptions): Layout | undefined {
  // Excel's way to state the delimiter.
  const [directive = '', stated] = /^"?sep=(.)"?(?=[\r\n])/i.exec(page.bytes.toString('utf8', 0, 8)) ?? [];
  const delimiter =
    options.delimiter ?? (Object.keys(DELIMITERS) as Layout['delimiter'][]).find((name) => DELIMITERS[name] === stated);
  const headerLine = options['header-line'];
  const from = headerLine === undefined ? directive.length : startOfLine(page, Number(headerLine));
  const sample = from < 0 ? undefined : chooseSample(page, from, delimiter);
  if (!sample || sample.rows.length === 0) return undefined;

  const { rows } = sample;
  const header = headerLine === undefined ? findHeader(page, sample) : givenHeader(page, sample);
  if (header.cells.length > INPUT_LIMITS.valuesPerItem) page.fail(header.start, TOO_MANY_CELLS);
  const skipped = rows.find((row) => row.start < header.start && usedWidth(row) > 1);
  if (skipped) page.note(skipped.start, 'this was taken for a title above the header, and left out.');
  // VizieR puts a line of units and a line of dashes under the names.
  const below = rows.filter((row) => row.start > header.start).slice(0, 2);
  const rule = below[0]?.cells.some(isNumber)
    ? -1
    : below.findIndex((row) => isRule(row) && row.cells.length >= usedWidth(header));
  if (rule < 0 && looksLikeUnits(below))
    page.note(
      below[0].start,
      'this was read as a row, although it has no numbers. If it gives units, put "#" in front; if it is the header, in front of the line above.',
    );
  const names = header.cells.slice(0, usedWidth(header));
  const announced = readAnnouncements(page.bytes.toString('utf8', 0, header.start), names);
  const spoiled = below.find(({ cells }) => cells.filter((cell) => /^-+$/.test(cell)).length > cells.length / 2);
  if (rule < 0 && spoiled && announced.title !== undefined)
    page.note(
      spoiled.start,
      'this line has more than dashes, so it and the units were read as rows. Put "#" in front of both.',
    );
  return {
    delimiter: sample.delimiter,
    decimal: options.decimal ?? findDecimalMark(sample),
    names,
    ...announced,
    hasRule: rule >= 0,
    units: rule === 1 ? below[0].cells : [],
    dataStart: (below[rule] ?? header).end,
  };
}
