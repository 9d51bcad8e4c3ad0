import { isPlaceholder, parseNumeric } from '#batch';
import type { Page } from '../reading/page.js';
import { isNumber } from './cell-kinds.js';
import { isLineBreak, type RecordScanner } from './csv-record.js';
import { SAMPLE_RECORDS } from './csv-sample.js';

const WHOLE_LABELS = ['sum', 'sums', 'summe', 'suma', 'somme', 'gesamt', 'mean', 'median', 'average', 'avg'];
const TOTAL = new RegExp(`^(?:(?:grand |sub-?)?total[es]?\\b.*|(?:${WHOLE_LABELS.join('|')})\\W*)$`, 'i');
const OPENINGS = new Set([...WHOLE_LABELS, 'total', 'grand', 'sub'].map((word) => openingOf(Buffer.from(word), 0)));
/** What a spreadsheet's empty row consists of. */
const FILLERS = new Set(Buffer.from(' \t,;|\r\n'));
const SUM_TOLERANCE = 1e-3;

export const FOOTER_ADVICE =
  'To leave out the last N lines, give the option footer=N; if all lines are rows, footer=0.';

/** Three bytes in any letter case, which spare most rows the pattern. */
function openingOf(bytes: Buffer, at: number): number {
  return (bytes[at] << 16) | (bytes[at + 1] << 8) | bytes[at + 2] | 0x202020;
}

/** Where the page's last lines start. Empty ones don't count. */
export function startOfLastLines({ bytes, end }: Page, count: number): number {
  let at = end;
  for (let line = 0; line < count && at > 0; line++) {
    while (at > 0 && FILLERS.has(bytes[at - 1])) at--;
    while (at > 0 && !isLineBreak(bytes[at - 1])) at--;
  }
  return at;
}

/** Finds what people put under a table, or between its parts: totals and remarks. */
export class Footers {
  #rows = 0;
  /** Set if the first row has a total's label, which then is a kind of row. */
  #hasLabelsAsData = false;
  #allHaveLabels = true;
  /** The first rows' cells. */
  readonly #firstRows: string[][] = [];

  /** `labelColumn` is the first with a name, since a table need not start in a spreadsheet's first column. */
  constructor(
    private readonly scanner: RecordScanner,
    private readonly labelColumn: number,
  ) {}

  /** Whether the last record is in doubt only if no row follows, and the page is too short to tell. */
  needsMore(page: Page, end: number): boolean {
    return !page.isLast && this.#isFirstWithoutLabel() && isAtEnd(page, end);
  }

  /** Why the record that was scanned last may be no row, if it may. */
  doubtOf(page: Page, end: number, isAfterGap: boolean): string | undefined {
    const doubt = this.#findDoubt(page, end, isAfterGap);
    this.#allHaveLabels &&= !this.#isEmpty(this.labelColumn);
    if (this.#rows++ < SAMPLE_RECORDS) this.#firstRows.push(this.scanner.texts(page));
    return doubt && `${doubt} ${FOOTER_ADVICE}`;
  }

  #findDoubt(page: Page, end: number, isAfterGap: boolean): string | undefined {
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

  #filledCells(page: Page): string[] {
    return this.scanner.texts(page).filter((cell) => !isPlaceholder(cell.trim()));
  }

  #hasTotalsLabel(page: Page): boolean {
    const { scanner } = this;
    let cell = 0;
    while (cell < scanner.width - 1 && this.#isEmpty(cell)) cell++;
    const opening = openingOf(page.bytes, scanner.ranges.values[2 * cell]);
    return OPENINGS.has(opening) && TOTAL.test(scanner.text(page, cell).trim());
  }

  /** In a short table, an empty first cell is no rarity, so some number must also be its column's sum or mean. */
  #mayHaveTotals(page: Page): boolean {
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

function isAtEnd({ bytes, end }: Page, at: number): boolean {
  while (at < end && FILLERS.has(bytes[at])) at++;
  return at >= end;
}
