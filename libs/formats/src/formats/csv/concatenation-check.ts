import type { InputPage } from '../../reading/page.js';
import { DELIMITERS, type ReadOptions } from '../../reading/read-options.js';
import { bareUnit, isNumber } from './cell-kinds.js';
import type { CsvLayout } from './csv-layout.js';
import type { RecordScanner } from './csv-record.js';
import { isRule, splitLoosely } from './csv-sample.js';
import { readSextractorEntry } from './sextractor-header.js';
import { readAnnouncement } from './vizier-comments.js';

const OTHER_COLUMNS = 'a table with other columns starts here. Read the tables as files of their own.';
const OTHER_ORDER = 'the columns come in another order from here on. Read the parts as files of their own.';

/** Packs a cell's length and its first byte, in any letter case, into a number. */
function keyOf(bytes: Buffer, start: number, end: number): number {
  return end === start ? 0 : ((end - start) << 8) | bytes[start] | 0x20;
}

/** Strips a name's padding and quotes. The scanner leaves the quotes on a name that follows a byte order mark. */
function bare(cell: string): string {
  return cell.trim().replace(/^"(.*)"$/s, (_, name: string) => name.replaceAll('""', '"'));
}

function inOrder(names: readonly string[]): string {
  return JSON.stringify(names.filter(Boolean).sort());
}

/** Handles the places where files were concatenated, or VizieR starts another table. Their columns must be equal. */
export class ConcatenationCheck {
  readonly #folded: readonly string[];
  readonly #sortedNames: string;
  /** The `keyOf` each name, so that few rows have to be decoded. */
  readonly #keys = new Set<number>();
  #isHeaderDue = false;
  #isBelowHeader = false;
  #otherTitle: string | undefined;
  #hasWarned = false;

  constructor(
    private readonly layout: CsvLayout,
    private readonly scanner: RecordScanner,
    private readonly comment: ReadOptions['comment'],
  ) {
    this.#folded = layout.names.map((name) => bare(name).toLowerCase());
    this.#sortedNames = inOrder(this.#folded);
    for (const name of layout.names.map((own) => Buffer.from(own.replaceAll('"', '""'))))
      this.#keys.add(keyOf(name, 0, name.length));
  }

  /** Checks a comment, and returns whether it announces a table. */
  takesComment(page: InputPage, start: number, line: string): boolean {
    if (this.comment === undefined) this.#checkCommentedHeader(page, start, line);
    const { kind, name } = readAnnouncement(line) ?? {};
    const { title, hasRule } = this.layout;
    if (kind === undefined || (title === undefined && !hasRule)) return false;
    this.#isHeaderDue = true;
    if (kind === 'Table' && name !== title && this.comment === undefined) this.#otherTitle = name;
    return true;
  }

  /** Whether the record that was scanned last is a repeated header, or one of VizieR's lines under it. */
  takesRecord(page: InputPage, start: number): boolean {
    if (!this.#repeatsHeader(page, start)) {
      if (this.#isHeaderDue) page.fail(start, OTHER_COLUMNS);
      return this.#isBelowHeader && this.#isUnitsOrRule(page, start);
    }
    if (this.#otherTitle !== undefined)
      page.fail(
        start,
        `the table "${this.#otherTitle}" starts here. It has the same columns; to read it as part of the first, give the option comment=hash.`,
      );
    this.#isHeaderDue = false;
    this.#isBelowHeader = true;
    return true;
  }

  #checkCommentedHeader(page: InputPage, start: number, line: string): void {
    const { names, delimiter, isSextractor } = this.layout;
    const entry = isSextractor ? readSextractorEntry(line) : undefined;
    if (entry && entry.name !== names[entry.number - 1]) page.fail(start, OTHER_COLUMNS);
    const cells = splitLoosely(line.replace(/^ *#+/, '').toLowerCase(), DELIMITERS[delimiter]);
    if (inOrder(cells) === this.#sortedNames && cells.some((cell, i) => cell !== (this.#folded[i] ?? '')))
      page.fail(start, OTHER_ORDER);
  }

  /** Whether the last record repeats the header. Names in another order are refused, since values would be swapped. */
  #repeatsHeader(page: InputPage, start: number): boolean {
    const { scanner } = this;
    const { names } = this.layout;
    if ((names.length < 2 && !this.#isHeaderDue) || scanner.width < names.length) return false;
    const { values } = scanner.ranges;
    // The first cell is left out, since it may have a byte order mark.
    for (let cell = names.length - 1; cell > 0; cell--)
      if (!this.#keys.has(keyOf(page.bytes, values[2 * cell], values[2 * cell + 1]))) return false;
    const cells = scanner.texts(page).map(bare);
    if (cells.every((cell, i) => cell === bare(names[i] ?? ''))) return true;
    const folded = cells.map((cell) => cell.toLowerCase());
    if (folded.every((cell, i) => cell === (this.#folded[i] ?? ''))) {
      if (!this.#hasWarned) page.note(start, 'this repeats the header in another letter case, and was left out.');
      this.#hasWarned = true;
      return true;
    }
    if (inOrder(folded) === this.#sortedNames) page.fail(start, OTHER_ORDER);
    return false;
  }

  #isUnitsOrRule(page: InputPage, start: number): boolean {
    const { units, hasRule } = this.layout;
    const cells = this.scanner.texts(page).map((cell) => cell.trim());
    this.#isBelowHeader = false;
    if (isRule({ cells })) return true;
    const hasSameUnits = cells.every((cell, i) => [cell, bareUnit(cell)].includes(units[i] ?? ''));
    if (!hasSameUnits && (cells.some(isNumber) || (!hasRule && units.length === 0))) return false;
    if (!hasSameUnits)
      page.fail(start, 'this part of the file has other units than the first. Read the parts as files of their own.');
    this.#isBelowHeader = hasRule;
    return true;
  }
}
