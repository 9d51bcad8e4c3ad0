import { parseNumeric } from '#batch';
import { InputError } from '../input-error.js';
import type { Page } from '../page.js';
import { DELIMITERS, type ReadOptions } from '../read-options.js';
import { isLineBreak, RecordScanner } from './csv-record.js';

const SAMPLE_RECORDS = 20;
const HASH = 0x23;

export const COMMA_DECIMAL = /^[+-]?(?:\d*|\d{1,3}(?:\.\d{3})+),\d+(?:[eE][+-]?\d+)?$/;

export interface Row {
  readonly start: number;
  readonly end: number;
  readonly cells: readonly string[];
}

/** The first records of a table, as one delimiter splits them. */
export interface Sample {
  readonly delimiter: NonNullable<ReadOptions['delimiter']>;
  /** Without comments and empty rows. */
  readonly rows: readonly Row[];
  /** Without their `#`. */
  readonly comments: readonly Row[];
  /** The most common number of cells. */
  readonly width: number;
}

export function isNumber(cell: string): boolean {
  return parseNumeric(cell) !== undefined || COMMA_DECIMAL.test(cell);
}

export function lineEnd({ bytes, end }: Page, at: number): number {
  while (at < end && !isLineBreak(bytes[at])) at++;
  return at;
}

export function isComment({ bytes }: Page, at: number): boolean {
  while (bytes[at] === 0x20) at++;
  return bytes[at] === HASH;
}

/** A line's cells, whatever stray quotes it has. */
export function splitLoosely(line: string, delimiter: string): string[] {
  const cells = delimiter === ' ' ? line.trim().split(/[ \t]+/) : line.split(delimiter);
  return cells.map((cell) => cell.trim().replace(/^"(.*)"$/, '$1'));
}

function readRow(page: Page, start: number, delimiter: string): Row | undefined {
  const end = lineEnd(page, start);
  if (end === page.end && !page.isLast) return undefined;
  const line = page.bytes.toString('utf8', start, end);
  if (isComment(page, start)) return { start, end, cells: splitLoosely(line.replace(/^ *#+/, ''), delimiter) };
  const scanner = new RecordScanner(delimiter);
  try {
    const recordEnd = scanner.scan(page, start);
    return recordEnd < 0 ? undefined : { start, end: recordEnd, cells: scanner.texts(page).map((cell) => cell.trim()) };
  } catch (error) {
    // Quotes that don't fit speak against this delimiter, or belong to a title.
    if (error instanceof InputError) return { start, end, cells: [line] };
    throw error;
  }
}

/** Undefined if the page ends before the sample is complete. */
function takeSample(page: Page, from: number, delimiter: Sample['delimiter']): Sample | undefined {
  const [rows, comments]: Row[][] = [[], []];
  for (let at = from; rows.length < SAMPLE_RECORDS && !(at >= page.end && page.isLast);) {
    const row = at < page.end ? readRow(page, at, DELIMITERS[delimiter]) : undefined;
    if (!row) return undefined;
    if (row.cells.some(Boolean)) (isComment(page, at) ? comments : rows).push(row);
    at = row.end + 1;
  }
  const widths = rows.map((row) => row.cells.length);
  const frequency = (width: number): number => widths.filter((other) => other === width).length;
  return { delimiter, rows, comments, width: widths.toSorted((a, b) => frequency(b) - frequency(a) || b - a)[0] ?? 0 };
}

function agreement({ rows, width }: Sample): number {
  return width < 2 ? 0 : rows.filter((row) => row.cells.length === width).length / rows.length;
}

function isMostlyNumbers({ rows }: Sample): boolean {
  const cells = rows.slice(1).flatMap((row) => row.cells);
  return cells.filter(isNumber).length > cells.length / 2;
}

/** The sample under the delimiter that gives the most rows the same width. Spaces count only between numbers. */
export function chooseSample(page: Page, from: number, given: ReadOptions['delimiter']): Sample | undefined {
  if (given) return takeSample(page, from, given);
  const samples = (Object.keys(DELIMITERS) as Sample['delimiter'][]).map((delimiter) =>
    takeSample(page, from, delimiter),
  );
  if (!samples.every((sample) => sample !== undefined)) return undefined;
  const plausible = samples.filter((sample) => agreement(sample) > 0);
  const [best] = plausible.filter(({ delimiter }) => delimiter !== 'space').sort((a, b) => agreement(b) - agreement(a));
  return best ?? plausible.find(isMostlyNumbers) ?? samples.find(({ delimiter }) => delimiter === 'comma');
}
