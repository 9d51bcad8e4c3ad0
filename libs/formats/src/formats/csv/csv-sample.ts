import { INPUT_LIMITS, MEGABYTE } from '../../limits.js';
import { InputError } from '../../reading/input-error.js';
import type { InputPage } from '../../reading/page.js';
import { DELIMITERS, type ReadOptions } from '../../reading/read-options.js';
import { isDesignation, isValue } from './cell-kinds.js';
import { isLineBreak, RecordScanner } from './csv-record.js';
import { readAnnouncement } from './vizier-comments.js';

export const SAMPLE_RECORDS = 20;
/** A sample of long rows may be this short, which is enough for a header, VizieR's two lines and one row. */
const SAMPLE_RECORDS_MIN = 4;
export const SAMPLE_BYTES = MEGABYTE;
const [HASH, RETURN, LINE_FEED] = Buffer.from('#\r\n');

export interface CsvRow {
  readonly start: number;
  readonly end: number;
  readonly cells: readonly string[];
  /** Whether an empty row stands right above it. */
  readonly isAfterGap?: boolean;
}

/** The first records of a table, as one delimiter splits them. */
export interface CsvSample {
  readonly delimiter: NonNullable<ReadOptions['delimiter']>;
  /** The records, without comments and empty rows. */
  readonly rows: readonly CsvRow[];
  /** Where the comments above the first row start. There may be many, so they are split only on demand. */
  readonly comments: readonly number[];
  /** The most common number of cells. */
  readonly width: number;
  /** Whether the input ends with these rows. */
  readonly isWhole: boolean;
}

export function hasValue({ cells }: Pick<CsvRow, 'cells'>): boolean {
  return cells.some(isValue);
}

/** Whether a value stands beside other words. The number in a name such as M 87 doesn't count. */
export function hasValueAmongWords({ cells }: CsvRow): boolean {
  return cells.length > 1 && cells.some((cell, i) => isValue(cell) && !isDesignation(cells[i - 1], cell));
}

/** Returns the number of cells up to the last one that isn't empty. */
export function usedWidth({ cells }: Pick<CsvRow, 'cells'>): number {
  return cells.findLastIndex(Boolean) + 1;
}

export function textOf(page: InputPage, { start, end }: Pick<CsvRow, 'start' | 'end'>): string {
  return page.bytes.toString('utf8', start, end);
}

/** Whether some words of the line have several spaces between them. */
export function isPadded(page: InputPage, row: CsvRow): boolean {
  return /\S {2}/.test(textOf(page, row).trimEnd());
}

export function isRule({ cells }: Pick<CsvRow, 'cells'>): boolean {
  return cells.every((cell) => /^(?:-*|=*)$/.test(cell)) && cells.some((cell) => cell.length > 2);
}

export function lineEnd({ bytes, end }: InputPage, at: number): number {
  while (at < end && !isLineBreak(bytes[at])) at++;
  return at;
}

export function isComment({ bytes }: InputPage, at: number): boolean {
  while (bytes[at] === 0x20) at++;
  return bytes[at] === HASH;
}

/** Splits a line into cells, whatever stray quotes it has. */
export function splitLoosely(line: string, delimiter: string): string[] {
  const cells = delimiter === ' ' ? line.trim().split(/[ \t]+/) : line.split(delimiter);
  return cells.map((cell) => cell.trim().replace(/^"(.*)"$/, '$1'));
}

/** Splits a comment into cells, without its `#`. */
export function readComment(page: InputPage, start: number, { delimiter }: CsvSample): CsvRow {
  const end = lineEnd(page, start);
  const line = page.bytes.toString('utf8', start, end).replace(/^ *#+/, '');
  return { start, end, cells: splitLoosely(line, DELIMITERS[delimiter]) };
}

/** Reads a row of the sample. It looks for a closing quote no further than `reach` bytes past the line. */
function readRow(page: InputPage, start: number, scanner: RecordScanner, reach: number): CsvRow | undefined {
  const end = lineEnd(page, start);
  if (end === page.end && !page.isLast) return undefined;
  const line = page.bytes.toString('utf8', start, end);
  try {
    const recordEnd = scanner.scan(page, start);
    if ((recordEnd < 0 ? page.end : recordEnd) > end + reach) return { start, end, cells: [line.trim()] };
    return recordEnd < 0 ? undefined : { start, end: recordEnd, cells: scanner.texts(page).map((cell) => cell.trim()) };
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    // Quotes that don't fit speak against this delimiter, or belong to a title.
    return { start, end, cells: scanner.width > INPUT_LIMITS.valuesPerItem ? scanner.texts(page) : [line.trim()] };
  }
}

/** Splits a table's first records with this delimiter. Returns undefined if the page ends before there are enough. */
export function takeSample(
  page: InputPage,
  from: number,
  options: ReadOptions,
  delimiter: CsvSample['delimiter'],
): CsvSample | undefined {
  // Under a wrong delimiter, a quote may seem to open a cell that never ends.
  const reach = options.delimiter ? Infinity : SAMPLE_BYTES;
  const quoting = delimiter === 'space' && !options.framed ? 'stilts' : 'csv';
  const scanner = new RecordScanner(DELIMITERS[delimiter], quoting);
  const startsComment = (at: number): boolean => options.comment !== 'none' && isComment(page, at);
  const rows: CsvRow[] = [];
  const comments: number[] = [];
  let isAfterGap = false;
  let isWhole = false;
  for (let at = from, lines = 0; rows.length < SAMPLE_RECORDS;) {
    isWhole = at >= page.end && page.isLast;
    if (isWhole) break;
    if (at >= page.end) return undefined;
    // The LF of a CR LF is no empty row.
    const isRestOfBreak = page.bytes[at - 1] === RETURN && page.bytes[at] === LINE_FEED;
    if (!isRestOfBreak && ++lines > INPUT_LIMITS.linesBeforeRows) {
      if (rows.length >= SAMPLE_RECORDS_MIN) break;
      page.fail(at, `the first ${INPUT_LIMITS.linesBeforeRows} lines are nearly all empty or comments.`);
    }
    if (isLineBreak(page.bytes[at]) || startsComment(at)) {
      const end = lineEnd(page, at);
      const isAnnouncement = readAnnouncement(page.bytes.toString('utf8', at, end)) !== undefined;
      // VizieR's next table says nothing about this one.
      if (isAnnouncement && rows.some(isRule)) break;
      if (rows.length === 0 && !isAnnouncement && startsComment(at)) comments.push(at);
      isAfterGap ||= end === at && !isRestOfBreak;
      at = end + 1;
      continue;
    }
    const row = readRow(page, at, scanner, reach);
    if (!row) return undefined;
    const isEmpty = !row.cells.some(Boolean);
    if (!isEmpty) rows.push({ ...row, isAfterGap });
    isAfterGap = isEmpty;
    at = row.end + 1;
    if (rows.length >= SAMPLE_RECORDS_MIN && at - rows[0].start > SAMPLE_BYTES) break;
  }
  const widths = rows.map((row) => row.cells.length);
  const frequency = (width: number): number => widths.filter((other) => other === width).length;
  const width = widths.toSorted((a, b) => frequency(b) - frequency(a) || b - a)[0] ?? 0;
  return { delimiter, rows, comments, width, isWhole };
}
