import { isPlaceholder, parseNumeric } from '#batch';
import type { InputPage } from '../../reading/page.js';
import { isNumber } from './cell-kinds.js';
import { isLineBreak, type RecordScanner } from './csv-record.js';
import { SAMPLE_RECORDS } from './csv-sample.js';

const WHOLE_LABELS = ['sum', 'sums', 'summe', 'suma', 'somme', 'gesamt', 'mean', 'median', 'average', 'avg'];
const TOTAL = new RegExp(`^(?:(?:grand |sub-?)?total[es]?\\b.*|(?:${WHOLE_LABELS.join('|')})\\W*)$`, 'i');
const OPENINGS = new Set([...WHOLE_LABELS, 'total', 'grand', 'sub'].map((word) => openingOf(Buffer.from(word), 0)));
/** The bytes that a spreadsheet's empty row consists of. */
const FILLERS = new Set(Buffer.from(' \t,;|\r\n'));
const SUM_TOLERANCE = 1e-3;

export const FOOTER_ADVICE =
  'To leave out the last N lines, give the option footer=N; if all lines are rows, footer=0.';

/** Packs three bytes, in any letter case, into a number. Comparing that spares most rows the regular expression. */
function openingOf(bytes: Buffer, at: number): number {
  return (bytes[at] << 16) | (bytes[at + 1] << 8) | bytes[at + 2] | 0x202020;
}

/** Returns where the page's last `count` lines start. Empty lines don't count. */
export function startOfLastLines({ bytes, end }: InputPage, count: number): number {
  let at = end;
  for (let line = 0; line < count && at > 0; line++) {
    while (at > 0 && FILLERS.has(bytes[at - 1])) at--;
    while (at > 0 && !isLineBreak(bytes[at - 1])) at--;
  }
  return at;
}

/** Detects the totals and remarks that people put under a table or between its parts. */
export class FooterCheck {
  #rows = 0;
  /** Set if the first row has a label such as "mean". Such labels are then data, and mark no total. */
  #hasLabelsAsData = false;
  #allHaveLabels = true;
  /** The cells of the first rows, to compare a possible total with. */
  readonly #firstRows: string[][] = [];

  /** `labelColumn` is the first column with a name, since a table need not start in a spreadsheet's first column. */
  constructor(
    private readonly scanner: RecordScanner,
    private readonly labelColumn: number,
  ) {}

  /** Whether the last record would be a total if no row follows, and the page is too short to tell. */
  needsMore(page: InputPage, end: number): boolean {
    return !page.isLast && this.#isFirstWithoutLabel() && isAtEnd(page, end);
  }

  /** Says why the record that was scanned last may be no row, or returns undefined if it surely is one. */
  doubtOf(page: InputPage, end: number, isAfterGap: boolean): string | undefined {
    const doubt = this.#findDoubt(page, end, isAfterGap);
    this.#allHaveLabels &&= !this.#isEmpty(this.labelColumn);
    if (this.#rows++ < SAMPLE_RECORDS) this.#firstRows.push(this.scanner.texts(page));
    return doubt && `${doubt} ${FOOTER_ADVICE}`;
  }

  #findDoubt(page: InputPage, end: number, isAfterGap: boolean): string | undefined {
    if (this.#hasTotalsLabel(page)) {
      if (this.#rows === 0) this.#hasLabelsAsData = true;
      const others = this.#filledCells(page).slice(1);
      if (!this.#hasLabelsAsData && others.some(isNumber)) return 'this line looks like a total.';
    }
    if (this.#rows === 0) return undefined;
    if (isAfterGap && (this.#isFirstWithoutLabel() || this.#filledCells(page).length === 1))
      return 'this line stands apart and has empty cells, as a remark or a total does.';
    const isLastWithoutLabel = this.#isFirstWithoutLabel() && isAtEnd(page, end);
    return isLastWithoutLabel && this.#mayHaveTotals(page)
      ? 'this line looks like a total without a label.'
      : undefined;
  }

  #isEmpty(cell: number): boolean {
    const { values } = this.scanner.ranges;
    return cell >= this.scanner.width || values[2 * cell] === values[2 * cell + 1];
  }

  #isFirstWithoutLabel(): boolean {
    return this.#rows > 0 && this.#allHaveLabels && this.#isEmpty(this.labelColumn);
  }

  #filledCells(page: InputPage): string[] {
    return this.scanner.texts(page).filter((cell) => !isPlaceholder(cell.trim()));
  }

  #hasTotalsLabel(page: InputPage): boolean {
    const { scanner } = this;
    let cell = 0;
    while (cell < scanner.width - 1 && this.#isEmpty(cell)) cell++;
    const opening = openingOf(page.bytes, scanner.ranges.values[2 * cell]);
    return OPENINGS.has(opening) && TOTAL.test(scanner.text(page, cell).trim());
  }

  /** Whether a row may be totals. A short table often has empty cells, so there a number must be a sum or mean. */
  #mayHaveTotals(page: InputPage): boolean {
    if (!this.#filledCells(page).every(isNumber)) return false;
    if (this.#rows > SAMPLE_RECORDS) return true;
    const numberOf = (cell = ''): number => Number(parseNumeric(cell.replace(',', '.')) ?? 0);
    return this.scanner.texts(page).some((cell, column) => {
      const terms = this.#firstRows.map((row) => numberOf(row[column]));
      const sum = terms.reduce((a, b) => a + b, 0);
      const isNear = (value: number): boolean => Math.abs(numberOf(cell) - value) < SUM_TOLERANCE * Math.abs(value);
      return new Set(terms).size > 1 ? isNear(sum) || isNear(sum / terms.length) : terms.length > 1 && isNear(sum);
    });
  }
}

function isAtEnd({ bytes, end }: InputPage, at: number): boolean {
  while (at < end && FILLERS.has(bytes[at])) at++;
  return at >= end;
}
