import { parseNumeric } from '#batch';
import type { InputPage } from '../../reading/page.js';
import type { ReadOptions } from '../../reading/read-options.js';
import {
  columnsOf,
  COMMA_DECIMAL,
  COMMA_GROUPED,
  isCoordinateName,
  isNumber,
  isText,
  POINT_GROUPED,
  SPACE_GROUPED,
} from './cell-kinds.js';
import type { RecordScanner } from './csv-record.js';
import type { CsvSample } from './csv-sample.js';

/** Matches a number that reads in two ways, as 1,200 and 1.200 do. */
const ONE_GROUP = /^[+−-]?[1-9]\d{0,2}[.,]\d{3}$/;
const PAIR_OF_IDS = /^\d{4},\d{4}$/;
const [COMMA, POINT] = Buffer.from(',.');

/** The decimal and thousands marks in a table's numbers. An absent mark is not known yet. */
export interface NumberMarks extends Pick<ReadOptions, 'decimal' | 'thousands'> {
  /** For each column, whether its first cells are mostly numbers. */
  readonly numberColumns: readonly boolean[];
  /** For each column, whether some of its first cells are numbers with a mark. */
  readonly markedColumns: readonly boolean[];
}

/** Whether a column holds coordinates or magnitudes, which are never in the thousands. */
function isSmallQuantity(name: string): boolean {
  return isCoordinateName(name) || /mag/i.test(name);
}

function withoutSpaces(cell: string): string {
  return SPACE_GROUPED.test(cell) ? cell.replace(/\s/g, '') : cell;
}

function showsDecimalPoint(cell: string): boolean {
  if (!cell.includes('.') || ONE_GROUP.test(cell)) return false;
  return parseNumeric(cell) !== undefined || COMMA_GROUPED.test(cell);
}

function showsDecimalComma(cell: string): boolean {
  return COMMA_DECIMAL.test(cell) && !ONE_GROUP.test(cell) && !/^[+−-]?0\d+,\d+$/.test(cell);
}

/** Returns the marks that the options give, or that some number among the first rows leaves no doubt about. */
export function findMarks(
  names: readonly string[],
  rows: readonly (readonly string[])[],
  delimiter: CsvSample['delimiter'],
  given: Pick<ReadOptions, 'decimal' | 'thousands'>,
): NumberMarks {
  const numberColumns = columnsOf((cell) => !isNumber(cell), rows, names.length).map((isOther) => !isOther);
  const written = rows.flatMap((row) => row.filter((cell, i) => numberColumns[i] && !isText(cell)));
  const cells = written.map(withoutSpaces);
  const hasSpaces = written.some((cell) => SPACE_GROUPED.test(cell));
  const hasSmallPoint = rows.some((row) =>
    row.some((cell, i) => POINT_GROUPED.test(cell) && isSmallQuantity(names.at(i) ?? '')),
  );
  const hasPoint = given.thousands === 'comma' || hasSmallPoint || cells.some(showsDecimalPoint);
  const hasComma = given.thousands === 'point' || (delimiter !== 'comma' && !hasPoint && cells.some(showsDecimalComma));
  const decimal = given.decimal ?? (hasComma ? 'comma' : undefined);
  const grouped = decimal === 'comma' ? /^[+−-]?[1-9]\d{0,2}(?:\.\d{3})+(?:,\d+)?$/ : COMMA_GROUPED;
  const isGrouped = cells.some((cell) => grouped.test(cell) && !ONE_GROUP.test(cell));
  const groupMark = decimal === 'comma' ? 'point' : 'comma';
  return {
    decimal: decimal ?? (hasPoint ? 'point' : undefined),
    thousands: given.thousands ?? (hasSpaces ? 'space' : isGrouped ? groupMark : undefined),
    numberColumns,
    markedColumns: names.map((_, i) => rows.some((row) => /[.,]/.test(row.at(i) ?? '') && isNumber(row[i]))),
  };
}

/** Whether `plainNumber` changes any cell. */
export function hasOtherMarks({ decimal, thousands }: NumberMarks): boolean {
  return decimal === 'comma' || (thousands !== undefined && thousands !== 'none');
}

/** Rewrites a number with a decimal point and no other mark. Other text stays as it is. */
export function plainNumber(written: string, { decimal, thousands }: NumberMarks): string {
  const cell = thousands === 'space' ? withoutSpaces(written) : written;
  if (decimal === 'comma' && COMMA_DECIMAL.test(cell)) return cell.replaceAll('.', '').replace(',', '.');
  if (thousands === 'point' && POINT_GROUPED.test(cell)) return cell.replaceAll('.', '');
  return thousands === 'comma' && COMMA_GROUPED.test(cell) ? cell.replaceAll(',', '') : cell;
}

/** Finds the numbers, in any row, whose comma or point the table's marks don't explain. */
export class MarkCheck {
  readonly #marks: NumberMarks;
  readonly #delimiter: CsvSample['delimiter'];
  readonly #isPointGiven: boolean;
  /** Whether 1.200 is ambiguous. It is with semicolons, since their users put points between thousands. */
  #doubtsPoints: boolean;
  /** The offset of each mark's next occurrence in the page, which spares most rows a closer look. */
  readonly #next = new Map<number, number>();
  #page: InputPage | undefined;

  constructor(marks: NumberMarks, delimiter: CsvSample['delimiter'], given: ReadOptions['decimal']) {
    this.#marks = marks;
    this.#delimiter = delimiter;
    this.#isPointGiven = given === 'point';
    this.#doubtsPoints = marks.decimal === undefined && marks.thousands === undefined && delimiter === 'semicolon';
  }

  /** Says why a number in the record that was scanned last is ambiguous, if one is. */
  doubtOf(page: InputPage, scanner: RecordScanner, start: number, end: number): string | undefined {
    const { decimal, thousands } = this.#marks;
    if (thousands === 'none') return undefined;
    const doubtsCommas = decimal !== 'comma' && (this.#delimiter !== 'comma' || scanner.quoted.size > 0);
    const doubtsPoints = this.#doubtsPoints || (decimal === 'comma' && thousands !== 'point');
    if (!(doubtsCommas && this.#has(page, COMMA, start, end)) && !(doubtsPoints && this.#has(page, POINT, start, end)))
      return undefined;
    const cells = scanner.texts(page).map((cell) => cell.trim());
    if (this.#doubtsPoints && cells.some(showsDecimalPoint)) this.#doubtsPoints = false;
    return cells.map((cell, i) => this.#doubtOfCell(cell, i)).find(Boolean);
  }

  #doubtOfCell(cell: string, column: number): string | undefined {
    const { decimal, thousands, numberColumns, markedColumns } = this.#marks;
    const isAmongNumbers = numberColumns[column];
    if (decimal === 'comma')
      return thousands !== 'point' && POINT_GROUPED.test(cell) && (isAmongNumbers || ONE_GROUP.test(cell))
        ? `"${cell}" is ambiguous in a table with decimal commas. If points separate thousands, give the option thousands=point; if not, thousands=none.`
        : undefined;
    if (!isAmongNumbers) return undefined;
    if (this.#doubtsPoints && POINT_GROUPED.test(cell))
      return `the point in "${cell}" is ambiguous. If it is a decimal mark, give the option decimal=point; if it separates thousands, thousands=point.`;
    // In a table with decimal points, a comma among whole numbers makes a list of them.
    const mayBeDecimal =
      !this.#isPointGiven && (decimal === undefined || (markedColumns[column] && !PAIR_OF_IDS.test(cell)));
    const isDoubtful = COMMA_GROUPED.test(cell) ? thousands !== 'comma' : COMMA_DECIMAL.test(cell) && mayBeDecimal;
    return isDoubtful
      ? `the comma in "${cell}" is ambiguous. If it is a decimal mark, give the option decimal=comma; if it separates thousands, thousands=comma; if the cell is text, thousands=none.`
      : undefined;
  }

  #has(page: InputPage, mark: number, start: number, end: number): boolean {
    if (page !== this.#page) this.#next.clear();
    this.#page = page;
    let next = this.#next.get(mark) ?? -1;
    if (next < start) {
      const found = page.bytes.indexOf(mark, start);
      next = found < 0 ? Infinity : found;
      this.#next.set(mark, next);
    }
    return next < end;
  }
}
