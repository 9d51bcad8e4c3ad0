import { InputError } from '../../reading/input-error.js';
import type { InputPage } from '../../reading/page.js';
import type { ReadOptions } from '../../reading/read-options.js';
import {
  alignFlush,
  alignWords,
  justify,
  phrasesOf,
  wordsOf,
  type JustifiedColumn,
  type TextSpan,
  type Word,
} from './aligned-words.js';
import { bareUnit, columnsOf, isCoordinateName, isPrecise, isValue } from './cell-kinds.js';
import { findColumnRule } from './csv-delimiter.js';
import { checkTitles, findHeader, givenHeader, mayBeUnits, namesOf } from './csv-header.js';
import type { Quoting } from './csv-record.js';
import { isComment, isPadded, isRule, textOf, usedWidth, type CsvRow, type CsvSample } from './csv-sample.js';
import { checkForOtherHeader, findSubheader } from './csv-units.js';
import { readSextractorHeader } from './sextractor-header.js';
import { SpacedScanner, type Spacing } from './spaced-scanner.js';

/** What the lines above a table's rows say, and the first rows, split accordingly. */
export interface CsvHead {
  /** The columns' names as they are written. A column without a name has "". */
  readonly names: readonly string[];
  readonly units: readonly string[];
  /** Whether a line of dashes stands above the rows. */
  readonly hasRule: boolean;
  readonly quoting: Quoting;
  /** Set for a table with spaces as delimiters, in which a cell may have several words. */
  readonly spacing?: Spacing;
  readonly isSextractor?: boolean;
  /** The offsets of the header and of the first row. */
  readonly start: number;
  readonly dataStart: number;
  readonly body: readonly CsvRow[];
}

interface SpacedRows {
  readonly spacing: Spacing;
  readonly body: readonly CsvRow[];
}

function rowsAfter({ rows }: CsvSample, { end }: Pick<CsvRow, 'end'>): CsvRow[] {
  return rows.filter((row) => row.start > end);
}

/** Returns the share of the rows that stand under the columns. It is 0 unless some row has cells in several. */
function alignedShare(page: InputPage, columns: readonly JustifiedColumn[], body: readonly CsvRow[]): number {
  const rows = body.filter((row) => !isRule(row));
  const fitting = rows.map((row) => alignFlush(wordsOf(textOf(page, row)), columns)).filter((own) => own !== undefined);
  return fitting.some((own) => own[0] !== own.at(-1)) ? fitting.length / rows.length : 0;
}

/** Works out a table's spacing, and splits the rows as its scanner will split them. */
function withSpacing(
  page: InputPage,
  rows: readonly CsvRow[],
  { names, ...position }: Pick<CsvHead, 'names'> & Pick<Spacing, 'columns' | 'isRuled'>,
  quoting: Quoting,
): SpacedRows {
  const outline = { ...position, width: names.length };
  const isEven = rows.every(({ cells }) => cells.length === outline.width);
  const scanner = new SpacedScanner({ ...outline, isEven: false, valueColumns: [], preciseColumns: [] }, quoting);
  const body = rows.map((row) => {
    try {
      return scanner.scan(page, row.start) === row.end ? { ...row, cells: scanner.texts(page) } : row;
    } catch (error) {
      // The fault is reported later, when the row itself is read.
      if (error instanceof InputError) return row;
      throw error;
    }
  });
  const whole = body.map(({ cells }) => cells).filter(({ length }) => length === outline.width);
  // A coordinate's name marks its column even if all of the first rows are shifted.
  const orCoordinates = (columns: boolean[]): boolean[] => columns.map((own, i) => own || isCoordinateName(names[i]));
  const valueColumns = orCoordinates(columnsOf(isValue, whole, outline.width));
  const preciseColumns = orCoordinates(columnsOf(isPrecise, whole, outline.width));
  return { spacing: { ...outline, isEven, valueColumns, preciseColumns }, body };
}

/** Cuts a line into cells by the columns' positions. Returns undefined if the line doesn't stand over them. */
function cutByPosition(line: string, columns: readonly TextSpan[]): string[] | undefined {
  const words = wordsOf(line);
  const found = alignWords(words, columns);
  if (!found) return undefined;
  const cells = columns.map((): string[] => []);
  words.forEach(({ text }, i) => cells[found[i]].push(text));
  return cells.map((own) => own.join(' ').trim());
}

/** Reads the head of a fixed-width table, whose columns are marked by dashes under their names or units. */
function findRuledHead(page: InputPage, sample: CsvSample): CsvHead | undefined {
  const { rows } = sample;
  const index = findColumnRule(page, sample);
  if (index < 0) return undefined;
  const rule = rows[index];
  const marked = wordsOf(textOf(page, rule));
  const lines = rows.slice(Math.max(0, index - 2), index).map((row) => ({
    ...row,
    cells: (isRule(row) ? undefined : cutByPosition(textOf(page, row), marked)) ?? [],
  }));
  const lower = lines.at(-1) as CsvRow;
  const isNames = ({ cells }: CsvRow): boolean => cells.length > 0 && cells.slice(1).every(Boolean);
  const hasUnits =
    lines.length === 2 && isNames(lines[0]) && !lower.isAfterGap && (mayBeUnits(lower) || !lower.cells.every(Boolean));
  const header = hasUnits ? lines[0] : lower;
  const below = rowsAfter(sample, rule);
  if (!isNames(header) || (below.length > 0 && alignedShare(page, marked, below) <= 1 / 2)) return undefined;
  checkTitles(page, sample, header);
  return {
    names: header.cells,
    units: hasUnits ? lower.cells.map(bareUnit) : [],
    hasRule: true,
    quoting: 'none',
    start: header.start,
    dataStart: rule.end,
    ...withSpacing(page, below, { names: header.cells, columns: marked, isRuled: true }, 'none'),
  };
}

/** Makes the head of a table without a header, which starts with its first row. */
function headWithoutNames(page: InputPage, sample: CsvSample, isSpaced: boolean): CsvHead {
  const { rows } = sample;
  const width = isSpaced ? Math.min(...rows.map(usedWidth)) : Math.max(...rows.map(usedWidth));
  const { start } = rows[0];
  const names = Array.from({ length: width }, (_, i) => `column${i + 1}`);
  const split = isSpaced ? withSpacing(page, rows, { names, isRuled: false }, 'stilts') : { body: rows };
  const quoting = sample.delimiter === 'space' ? 'stilts' : 'csv';
  return { names, units: [], hasRule: false, quoting, start, dataStart: start, ...split };
}

function splitUnder(page: InputPage, names: readonly Word[], rows: readonly CsvRow[], quoting: Quoting): SpacedRows {
  // A single row, or rows with single spaces, may stand under the names by chance.
  const mayBeAligned = rows.length > 1 && rows.some((row) => !isRule(row) && !mayBeUnits(row) && isPadded(page, row));
  const lines = rows.map((row) => wordsOf(textOf(page, row)));
  const justified = justify(names, lines);
  const columns = mayBeAligned && alignedShare(page, justified, rows) === 1 ? justified : undefined;
  return withSpacing(page, rows, { names: names.map(({ text }) => text), columns, isRuled: false }, quoting);
}

/** Takes each word of the header as a name. If the rows don't fit that, names may have spaces, as in "RA (J2000)". */
function splitSpaced(
  page: InputPage,
  header: CsvRow,
  rows: readonly CsvRow[],
  quoting: Quoting,
): SpacedRows & { header: CsvRow } {
  const line = textOf(page, header).replace(/^ *#+/, (mark) => ' '.repeat(mark.length));
  const words = wordsOf(line);
  if (words.length !== header.cells.length)
    return { header, ...withSpacing(page, rows, { names: header.cells, isRuled: false }, quoting) };
  const fits = ({ body, spacing }: SpacedRows): boolean =>
    body.every((row) => isRule(row) || row.cells.length === spacing.width);
  const byWords = splitUnder(page, words, rows, quoting);
  const phrases = phrasesOf(line);
  const hasBrackets = words.some(({ text }) => /^[([]/.test(text));
  const fillsAll = byWords.body.some(({ cells }) => cells.every(Boolean));
  if (phrases.length < 2 || (fits(byWords) && fillsAll && !hasBrackets)) return { header, ...byWords };
  const byPhrases = splitUnder(page, phrases, rows, quoting);
  // Two words with one space between them may also be two columns, of which the last has no cells yet.
  const isLastEmpty = fits(byWords) && byWords.body.every(({ cells }) => cells.at(-1) === '');
  const isLikely = hasBrackets || (byPhrases.spacing.columns !== undefined && !isLastEmpty);
  if (!isLikely || !fits(byPhrases)) return { header, ...byWords };
  return { header: { ...header, cells: phrases.map(({ text }) => text.trim()) }, ...byPhrases };
}

export function findHead(page: InputPage, sample: CsvSample, options: ReadOptions): CsvHead {
  const headerLine = options['header-line'];
  // If the options give spaces as the delimiter, every run of spaces separates two cells.
  const isSpaced = sample.delimiter === 'space' && options.delimiter === undefined;
  if (headerLine === 'none') return headWithoutNames(page, sample, isSpaced);
  const numbered = sample.delimiter === 'space' && !headerLine ? readSextractorHeader(page, sample) : undefined;
  if (numbered) {
    const { start } = sample.rows[0];
    return {
      ...numbered,
      isSextractor: true,
      hasRule: false,
      quoting: 'csv',
      start,
      dataStart: start,
      body: sample.rows,
    };
  }
  const ruled = isSpaced ? findRuledHead(page, sample) : undefined;
  if (ruled) return ruled;

  const line = headerLine === undefined ? findHeader(page, sample) : givenHeader(page, sample);
  checkTitles(page, sample, line);
  const quoting = sample.delimiter === 'space' && isComment(page, line.start) ? 'stilts' : 'csv';
  const below = rowsAfter(sample, line);
  const { header, ...split } = isSpaced ? splitSpaced(page, line, below, quoting) : { header: line, body: below };
  const rows = split.body.map((row, i) => (isRule(below[i]) ? below[i] : row));
  const { units, hasRule, last } = findSubheader(page, sample, header, rows, options);
  const body = rows.filter((row) => row.start > last.end);
  if (!hasRule && headerLine === undefined) checkForOtherHeader(page, header, body);
  const names = sample.delimiter === 'space' ? header.cells : namesOf(header, hasRule ? [last] : body);
  return { ...split, names, units, hasRule, quoting, start: header.start, dataStart: last.end, body };
}
