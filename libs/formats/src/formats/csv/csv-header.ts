import { isPlaceholder } from '#batch';
import type { InputPage } from '../../reading/page.js';
import { isNumber, isSurelyUnit, isValue, mayBeUnit } from './cell-kinds.js';
import {
  hasValue,
  hasValueAmongWords,
  isPadded,
  isRule,
  readComment,
  textOf,
  usedWidth,
  type CsvRow,
  type CsvSample,
} from './csv-sample.js';

const NO_NAME = /^(?:#?n\/a|nan|null|--+)$/i;
const SETTLE = 'If it is the header, give the option header-line=LINE; if the table has none, header-line=none.';

/** Refuses a line that may or may not be the header, and names the options that settle it. */
function refuseHeader(page: InputPage, { start }: CsvRow, cause: string, hint = ''): never {
  return page.fail(start, `${cause} ${SETTLE.replace('LINE', String(page.placeOf(start).line))}${hint}`);
}

export function mayBeUnits({ cells }: CsvRow): boolean {
  return cells.some(mayBeUnit) && cells.every((cell) => mayBeUnit(cell) || isPlaceholder(cell) || cell === '1');
}

/** Of two lines that could both be names, the upper one is the header if the lower one gives units. */
function chooseNames(page: InputPage, lower: CsvRow, upper: CsvRow | undefined): CsvRow {
  if (!upper) return lower;
  const { cells } = lower;
  if (mayBeUnits(lower) && cells.some(isSurelyUnit)) return upper;
  const isDoubtful = mayBeUnits(lower) || cells.some(isSurelyUnit) || new Set(cells).size < cells.length;
  if (!isDoubtful || upper.cells.length !== cells.length) return lower;
  const own = page.placeOf(lower.start).line;
  const other = page.placeOf(upper.start).line;
  return page.fail(
    lower.start,
    `this line may have the columns' names, or their units. Give the option header-line=${own} for names, or header-line=${other} for units.`,
  );
}

function findCommentedHeader(page: InputPage, sample: CsvSample): CsvRow | undefined {
  const { rows, width, delimiter } = sample;
  // Between spaces, names such as M 87 make a row wider than its header.
  const narrowest = delimiter === 'space' ? Math.min(...rows.map(({ cells }) => cells.length)) : width;
  const found: CsvRow[] = [];
  for (const start of sample.comments.toReversed()) {
    const row = readComment(page, start, sample);
    if (usedWidth(row) === 0 || isRule(row) || (hasValue(row) && !mayBeUnits(row))) continue;
    const isLast = found.length === 0 && start === sample.comments.at(-1);
    const fewest = delimiter === 'space' && isLast && !mayBeUnits(row) ? Math.min(2, narrowest) : narrowest;
    if (row.cells.length >= fewest && row.cells.length <= width) found.push(row);
    if (found.length === 2) break;
  }
  const lower = found.at(0);
  const upper = found.at(1);
  if (lower && upper && lower.cells.length < narrowest) return upper;
  return lower && chooseNames(page, lower, upper);
}

/** Returns the header that the option `header-line` names. The sample starts at that line. */
export function givenHeader(page: InputPage, sample: CsvSample): CsvRow {
  const comment = sample.comments.length > 0 ? readComment(page, sample.comments[0], sample) : undefined;
  return comment && usedWidth(comment) > 0 ? comment : sample.rows[0];
}

/** Finds a header under pairs such as "Rows,120" and an empty row, which exports put above their wider table. */
function findHeaderBelowDetails(rows: readonly CsvRow[]): CsvRow | undefined {
  const index = rows.findIndex((row) => usedWidth(row) > 2);
  if (index < 1) return undefined;
  const details = rows.slice(0, index);
  const header = rows[index];
  const isDetail = ({ cells: [key] }: CsvRow): boolean => !isNumber(key) && !header.cells.includes(key);
  const isTable = index > 2 && details.every((row, i) => hasValue(row) === i > 0);
  const isSetOff = header.isAfterGap && details.every(isDetail) && !isTable;
  const next = rows.at(index + 1);
  return isSetOff && !hasValue(header) && next && hasValue(next) ? header : undefined;
}

/** Finds a spaced table's names. Padding tells them from a title; otherwise they are the nearest above the values. */
function findSpacedNames(page: InputPage, above: readonly CsvRow[], hasValues: boolean): CsvRow | undefined {
  if (!hasValues) return above.at(0);
  const lastGap = above.findLastIndex((row) => row.isAfterGap === true && !mayBeUnits(row));
  const block = above.slice(Math.max(0, lastGap));
  const padded = block.findIndex((row) => isPadded(page, row));
  if (padded >= 0) return chooseNames(page, block[padded], padded > 0 ? block[padded - 1] : undefined);
  const last = block.at(-1);
  const names = last && chooseNames(page, last, block.at(-2));
  return block.find(({ cells }) => cells.length === names?.cells.length);
}

/** Reduces a name such as NGC 1275 to a pattern, which keeps only the text before its first digit as it is. */
function patternOf(cell: string): string | undefined {
  const [, prefix, rest] = /^(\D*)(\d.*)$/.exec(cell) ?? [];
  const pattern = rest?.replace(/\d+/g, '9').replace(/[a-z]+/gi, 'a');
  return pattern && prefix + pattern.replaceAll('-', '+');
}

/** Finds a header cell that resembles those under it. In a table without values, the line may then be a row. */
function findCellLikeRows(header: CsvRow, rows: readonly CsvRow[]): string | undefined {
  const others = rows.filter((row) => row.start > header.start && row.cells.join() !== header.cells.join());
  return header.cells.find((name, i) => {
    const pattern = patternOf(name);
    const isAlike = (cell = ''): boolean => cell === name || (pattern !== undefined && patternOf(cell) === pattern);
    return name !== '' && others.some(({ cells }) => isAlike(cells.at(i)));
  });
}

/** Whether a line is a title such as "Targets for 2024-03-01", above an empty line and names. */
function isDatedTitle({ cells }: CsvRow, next: CsvRow | undefined): boolean {
  return cells.filter(isValue).length < cells.length / 2 && next?.isAfterGap === true && !hasValue(next);
}

function findNames(page: InputPage, sample: CsvSample): CsvRow {
  const { rows, width, delimiter } = sample;
  const isSpaced = delimiter === 'space';
  const firstData = rows.findIndex(
    (row, i) =>
      (isSpaced
        ? hasValueAmongWords(row) && !isDatedTitle(row, rows.at(i + 1))
        : hasValue(row) && row.cells.length >= width) &&
      usedWidth(row) > width / 2 &&
      !mayBeUnits(row),
  );
  const above = rows.slice(0, firstData < 0 ? undefined : firstData).filter((row) => !hasValue(row) && !isRule(row));
  const commented = findCommentedHeader(page, sample);
  // In a table of text alone, a comment is the header only if it reads like one.
  if (firstData < 0 && width > 1 && commented?.cells.every((cell) => /^\S+$/.test(cell))) return commented;
  const belowDetails = commented || isSpaced ? undefined : findHeaderBelowDetails(rows);
  if (belowDetails) return belowDetails;
  const widest = above.toSorted((a, b) => usedWidth(b) - usedWidth(a)).at(0);
  const names = isSpaced && width > 1 ? findSpacedNames(page, above, firstData >= 0) : widest;
  if (names && (firstData < 0 || usedWidth(names) > Math.min(1, width - 1))) return names;
  if (commented) return commented;
  const row = rows[Math.max(0, firstData)];
  const mayBeOneColumn = names && delimiter === 'comma' && width === 2;
  return refuseHeader(
    page,
    row,
    `found "${row.cells.find(isValue) ?? row.cells[0]}" where the columns' names should be.`,
    mayBeOneColumn ? ' For one column with decimal commas, give the option delimiter=semicolon.' : '',
  );
}

/** The header is the widest line of names above the first values, or else a comment with a name for each column. */
export function findHeader(page: InputPage, sample: CsvSample): CsvRow {
  const { rows } = sample;
  const header = findNames(page, sample);
  if (!rows.includes(header)) return header;
  const alike = rows.some(sample.delimiter === 'space' ? hasValueAmongWords : hasValue)
    ? header.cells.find((cell) => NO_NAME.test(cell))
    : findCellLikeRows(header, rows);
  if (alike !== undefined)
    refuseHeader(page, header, `with "${alike}", this line looks like a row, not like a header.`);
  return header;
}

/** Refuses lines with several cells above the header, unless they are clearly titles. Titles get a note. */
export function checkTitles(page: InputPage, { rows, delimiter }: CsvSample, header: CsvRow): void {
  const titles = rows.filter((row) => row.start < header.start && usedWidth(row) > 1 && !isRule(row));
  if (titles.length === 0) return;
  const width = usedWidth(header);
  const isSentence = (row: CsvRow): boolean => textOf(page, row).includes(', ') && !textOf(page, header).includes(', ');
  const isTitle = (row: CsvRow): boolean =>
    delimiter === 'space'
      ? !hasValue(row) || isDatedTitle(row, header) || (usedWidth(row) < width && rows.some(hasValueAmongWords))
      : usedWidth(row) < width && (header.isAfterGap === true || usedWidth(row) <= width / 2 || isSentence(row));
  const doubtful = titles.find((row) => !isTitle(row));
  const { line } = page.placeOf(header.start);
  if (doubtful)
    page.fail(
      doubtful.start,
      `this may be a title, or part of the table. If line ${line} is the header, give the option header-line=${line}.`,
    );
  page.note(titles[0].start, `this is a title, and was left out with all that is above the header in line ${line}.`);
}

/** Returns the header's names. The last columns may lack one, if all rows have as many cells as the header. */
export function namesOf(header: CsvRow, below: readonly CsvRow[]): string[] {
  const isEven = below.every(({ cells }) => cells.length === header.cells.length);
  return header.cells.slice(0, Math.max(usedWidth(header), ...(isEven ? below.map(usedWidth) : [])));
}
