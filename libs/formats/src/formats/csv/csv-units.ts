import type { InputPage } from '../../reading/page.js';
import type { ReadOptions } from '../../reading/read-options.js';
import { bareUnit, columnsOf, isSurelyUnit, isText, isValue, mayBeUnit } from './cell-kinds.js';
import { mayBeUnits } from './csv-header.js';
import { hasValue, isRule, readComment, usedWidth, type CsvRow, type CsvSample } from './csv-sample.js';

/** What stands between a table's header and its rows. */
interface Subheader {
  readonly units: readonly string[];
  /** Whether a line of dashes stands above the rows. */
  readonly hasRule: boolean;
  /** The last line before the rows. */
  readonly last: CsvRow;
}

/** Returns the cells of a row that are text, although the rows under it have values in those columns. */
function textAboveValues({ cells }: CsvRow, below: readonly CsvRow[]): string[] {
  const rows = below.map((row) => row.cells);
  const isValueColumn = columnsOf(isValue, rows, cells.length);
  return cells.filter((cell, i) => isValueColumn[i] && isText(cell));
}

/** Finds the line of dashes under the names, perhaps after a line of units, as VizieR writes them. */
export function findRuledSubheader(header: CsvRow, body: readonly CsvRow[], isSpaced = false): Subheader | undefined {
  const rule = body.slice(0, 2).findIndex((row) => isRule(row) && (isSpaced || row.cells.length >= usedWidth(header)));
  return rule < 0 ? undefined : { units: rule === 1 ? body[0].cells : [], hasRule: true, last: body[rule] };
}

function findCommentUnder(page: InputPage, sample: CsvSample, header: CsvRow): CsvRow | undefined {
  const start = /^(\r\n?|\n) *#/.exec(page.bytes.toString('latin1', header.end, header.end + 80))?.[1].length;
  const comment = start === undefined ? undefined : readComment(page, header.end + start, sample);
  return comment?.cells.length === header.cells.length ? comment : undefined;
}

function unitsIn(row: CsvRow): Subheader {
  return { units: row.cells.map(bareUnit), hasRule: false, last: row };
}

/** A line of known units under the header gives the columns' units. Other text above values is refused. */
export function findSubheader(
  page: InputPage,
  sample: CsvSample,
  header: CsvRow,
  body: readonly CsvRow[],
  { 'units-line': given, missing = [] }: ReadOptions,
): Subheader {
  const none = { units: [], hasRule: false, last: header };
  if (body.length === 0) return none;
  const [first, ...below] = body;
  const ruled = findRuledSubheader(header, body, sample.delimiter === 'space');
  if (ruled && (!hasValue(first) || mayBeUnits(first))) return ruled;
  if (given === 'none') return none;
  const comment = findCommentUnder(page, sample, header);
  if (given !== undefined) {
    const line = [comment, first].find((row) => row && page.placeOf(row.start).line === Number(given));
    return line ? unitsIn(line) : page.fail(header.start, `line ${given} is no line of units right under this header.`);
  }
  if (comment && mayBeUnits(comment)) return unitsIn(comment);
  const sentinels = missing.map((sentinel) => String(sentinel).trim());
  if (first.cells.every((cell) => cell === '' || sentinels.includes(cell))) return none;
  // Dashes alone may say that no column has a unit, or that a row has no value.
  const hasOnlyDashes = first.cells.every((cell) => /^[-–—]*$/.test(cell)) && below.some(hasValue);
  const texts = hasOnlyDashes ? first.cells.filter(Boolean) : textAboveValues(first, below);
  const hasUnitOfValues = texts.some(mayBeUnit) || (below.length === 0 && first.cells.some(isSurelyUnit));
  if (hasUnitOfValues && mayBeUnits(first)) return unitsIn(first);
  if (texts.length === 0 || (hasValue(first) && !texts.some(isSurelyUnit))) return none;
  const { line } = page.placeOf(first.start);
  return page.fail(
    first.start,
    `this line has "${texts[0]}" where the rows have values. If it gives units, give the option units-line=${line}; if it is the header, header-line=${line}; if it is a row, units-line=none.`,
  );
}

/** Refuses a line of names after an empty row, since it may be the true header or that of another table. */
export function checkForOtherHeader(page: InputPage, header: CsvRow, rows: readonly CsvRow[]): void {
  const names = header.cells.join().toLowerCase();
  const other = rows.find(
    (row, i) =>
      i > 0 &&
      row.isAfterGap === true &&
      !hasValue(row) &&
      row.cells.join().toLowerCase().replace('\ufeff', '') !== names &&
      textAboveValues(row, rows.slice(i + 1, i + 2)).length > 0,
  );
  if (!other) return;
  const own = page.placeOf(other.start).line;
  const first = page.placeOf(header.start).line;
  page.fail(
    other.start,
    `this line looks like a header. If it is one, give the option header-line=${own}; if it is a row, header-line=${first}.`,
  );
}
