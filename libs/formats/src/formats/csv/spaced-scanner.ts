import { isTooDense } from '../../limits.js';
import type { InputPage } from '../../reading/page.js';
import { alignFlush, wordsOf, type JustifiedColumn, type Word } from './aligned-words.js';
import { isDesignation, isPrecise, isText, isValue } from './cell-kinds.js';
import { RecordScanner, type Quoting } from './csv-record.js';

/** What the top of a table with spaces between its cells says about its rows. */
export interface Spacing {
  readonly width: number;
  /** Where the columns' names or dashes are, if the rows stand under them. */
  readonly columns?: readonly JustifiedColumn[];
  /** Whether dashes mark the columns, so that a row may fill only one. */
  readonly isRuled: boolean;
  /** For each column, whether its cells are mostly values. */
  readonly valueColumns: readonly boolean[];
  /** For each column, whether its cells are mostly angles or have several decimals. */
  readonly preciseColumns: readonly boolean[];
  /** Whether each of the first rows has a word for each column. */
  readonly isEven: boolean;
}

const [PLUS, MINUS, POINT, NINE, COLON] = Buffer.from('+-.9:');

/** Whether several words can be one cell: an angle, a date with its time, or text without padding or measurements. */
function isOneCell(line: string, words: readonly Word[]): boolean {
  const cell = line.slice(words[0].start, (words.at(-1) as Word).end);
  if (words.length === 1 || isValue(cell) || (words.length === 2 && isDesignation(words[0].text, words[1].text)))
    return true;
  const hasMeasurement = words.some(({ text }) => isValue(text) && /[.:]/.test(text));
  return !cell.includes('  ') && !hasMeasurement && words.some(({ text }) => isText(text));
}

/** Assigns words to columns by position. Without dashes that may fit by chance, so each cell must be plausible. */
function byPosition(line: string, words: readonly Word[], { columns, isRuled }: Spacing): number[] | undefined {
  const found = columns && !line.includes('\t') ? alignFlush(words, columns) : undefined;
  if (!found || isRuled) return found;
  for (let first = 0, next = 0; first < words.length; first = next) {
    while (found[next] === found[first]) next++;
    if (next - first === words.length || !isOneCell(line, words.slice(first, next))) return undefined;
  }
  return found;
}

/** Assigns words to columns where tabs and runs of spaces separate cells, and single spaces the words in a cell. */
function byWideGaps(line: string, words: readonly Word[], { width }: Spacing): number[] | undefined {
  let column = 0;
  const found = words.map(({ start }, i) => (i > 0 && line.slice(words[i - 1].end, start) !== ' ' ? ++column : column));
  return column === width - 1 && width > 1 ? found : undefined;
}

/** Assigns the surplus words to one name that starts at the first word of text, if a value follows them. */
function byName(words: readonly Word[], { width }: Spacing): number[] | undefined {
  const first = words.findIndex(({ text }) => !isValue(text));
  const last = first + words.length - width;
  if (first < 0 || last <= first || last + 1 >= words.length || !isValue(words[last + 1].text)) return undefined;
  for (let i = first + 1; i <= last; i++)
    if (!isText(words[i].text) && !isDesignation(words[i - 1].text, words[i].text)) return undefined;
  return words.map((_, i) => (i <= last ? Math.min(i, first) : i - (last - first)));
}

/** Finds two words that seem to be one name, in a row with a word for each column. A later cell is then missing. */
function findSplitName(line: string, words: readonly Word[], spacing: Spacing): string | undefined {
  const { valueColumns, preciseColumns, isEven } = spacing;
  const second = words.findIndex(({ text, start }, i) => {
    if (i === 0 || line.slice(words[i - 1].end, start) !== ' ') return false;
    if (isDesignation(words[i - 1].text, text)) return true;
    if (!isValue(words.at(i + 1)?.text ?? '')) return false;
    if (isText(text)) return valueColumns[i] && (i === 1 || !valueColumns[i - 1]);
    const next = words[i + 1].text;
    // Where other names have spaces, any fraction after a whole number is enough for a doubt.
    const fitsColumn = isPrecise(next) || (!isEven && next.includes('.'));
    return preciseColumns[i] && /^[1-9]\d*$/.test(text) && /^[A-Z]/.test(words[i - 1].text) && fitsColumn;
  });
  return second < 0 ? undefined : line.slice(words[second - 1].start, words[second].end);
}

function hasFraction(bytes: Buffer, start: number, end: number): boolean {
  for (let at = start; at < end; at++) {
    if (bytes[at] === POINT || bytes[at] === COLON) return true;
    if (at > start && (bytes[at] === PLUS || bytes[at] === MINUS)) return false;
  }
  return false;
}

/** Splits rows at spaces, but keeps a cell such as M 87 together. A row that fits no rule stays split into words. */
export class SpacedScanner extends RecordScanner {
  /** A name in the last record that may have been split in two, which would shift the cells after it. */
  splitName: string | undefined;

  constructor(
    private readonly spacing: Spacing,
    quoting: Quoting,
  ) {
    super(' ', quoting);
  }

  override scan(page: InputPage, start: number): number {
    const end = super.scan(page, start);
    const { spacing } = this;
    this.splitName = undefined;
    // Whoever puts some cells in quotes has marked all that have spaces.
    if (end < 0 || this.quoted.size > 0 || this.#isLikeFirstRows(page)) return end;
    const line = page.bytes.toString('utf8', start, end);
    const words = wordsOf(line);
    if (words.length === 0 || isTooDense(spacing.width, end - start)) return end;
    const positions = byPosition(line, words, spacing);
    if (!positions && words.length === spacing.width) {
      this.splitName = findSplitName(line, words, spacing);
      return end;
    }
    const columns = positions ?? byWideGaps(line, words, spacing) ?? byName(words, spacing);
    if (columns) this.#regroup(columns, start);
    return end;
  }

  /** The fast path for most rows: a number starts each column of values, and none can be part of a name. */
  #isLikeFirstRows({ bytes }: InputPage): boolean {
    const { width, isEven, isRuled, columns, valueColumns } = this.spacing;
    if (!isEven || isRuled || this.width !== width) return false;
    const { values } = this.ranges;
    for (let column = 0; column < width; column++) {
      const start = values[2 * column];
      const followsText = column > 0 && !valueColumns[column - 1];
      if (!valueColumns[column]) {
        if (followsText && (columns || bytes[start] <= NINE)) return false;
      } else if (bytes[start] < PLUS || bytes[start] > NINE) return false;
      else if (followsText && !hasFraction(bytes, start, values[2 * column + 1])) return false;
    }
    return true;
  }

  /** Turns the ranges of the words into those of their columns' cells. */
  #regroup(columns: readonly number[], lineStart: number): void {
    const { ranges } = this;
    const words = ranges.values.slice(0, ranges.length);
    ranges.length = 0;
    for (let column = 0, next = 0; column < this.spacing.width; column++) {
      const first = next;
      while (columns[next] === column) next++;
      ranges.push(next > first ? words[2 * first] : lineStart);
      ranges.push(next > first ? words[2 * next - 1] : lineStart);
    }
  }
}
