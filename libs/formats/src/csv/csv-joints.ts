import type { Page } from '../page.js';
import type { Layout } from './csv-layout.js';
import { quote, type RecordScanner } from './csv-record.js';
import { isNumber, isRule } from './csv-sample.js';
import { readAnnouncement } from './vizier-comments.js';

const DASH = 0x2d;

/** The places where files were joined end to end, or VizieR starts another table. Only like tables may be joined. */
export class Joints {
  readonly #lastName: Buffer;
  #isHeaderDue = false;
  #isBelowHeader = false;
  #otherTitle: string | undefined;
  #hasWarned = false;

  constructor(
    private readonly layout: Layout,
    private readonly scanner: RecordScanner,
  ) {
    this.#lastName = Buffer.from(layout.names[layout.names.length - 1].replaceAll('"', '""'));
  }

  /** Whether the comment announces a table. */
  takesComment(line: string): boolean {
    const { kind, name } = readAnnouncement(line) ?? {};
    const { title, hasRule } = this.layout;
    if (kind === undefined || (title === undefined && !hasRule)) return false;
    this.#isHeaderDue = true;
    if (kind === 'Table' && name !== title) this.#otherTitle = name;
    return true;
  }

  /** Whether the record that was scanned last is a repeated header, or one of VizieR's lines under it. */
  takesRecord(page: Page, start: number): boolean {
    if (!this.#repeatsHeader(page)) {
      if (this.#isHeaderDue)
        page.fail(start, 'a table with other columns starts here. Read the tables as files of their own.');
      return this.#isUnitsOrRule(page, start);
    }
    if (this.#otherTitle !== undefined)
      this.#warn(
        page,
        start,
        `the table "${this.#otherTitle}" starts here. It has the same columns, and was read as part of the first.`,
      );
    this.#isHeaderDue = false;
    this.#isBelowHeader = true;
    return true;
  }

  /** Each part may start with a byte order mark. */
  #repeatsHeader(page: Page): boolean {
    const { scanner } = this;
    const { names } = this.layout;
    if ((names.length < 2 && !this.#isHeaderDue) || scanner.width < names.length) return false;
    const start = scanner.ranges.values[2 * names.length - 2];
    const end = scanner.ranges.values[2 * names.length - 1];
    if (end - start !== this.#lastName.length || page.bytes[start] !== this.#lastName[0]) return false;
    return scanner
      .texts(page)
      .every((text, cell) => [names[cell] ?? '', quote(names[cell] ?? '')].includes(text.trim()));
  }

  #isUnitsOrRule(page: Page, start: number): boolean {
    const { units, hasRule } = this.layout;
    const { bytes } = page;
    const mayBeRule = hasRule && bytes[start] === DASH && !(bytes[start + 1] >= 0x2e && bytes[start + 1] <= 0x39);
    if (!this.#isBelowHeader && !mayBeRule) return false;
    const cells = this.scanner.texts(page).map((cell) => cell.trim());
    const wasBelowHeader = this.#isBelowHeader;
    this.#isBelowHeader = false;
    if (isRule({ cells })) {
      if (!wasBelowHeader)
        this.#warn(
          page,
          start,
          'this line of dashes was read as a row. If another table starts above it, read the tables as files of their own.',
        );
      return wasBelowHeader;
    }
    if (!wasBelowHeader || !hasRule || cells.some(isNumber)) return false;
    if (!cells.every((cell, i) => cell === (units[i] ?? '')))
      page.fail(start, 'this part of the file has other units than the first. Read the parts as files of their own.');
    return (this.#isBelowHeader = true);
  }

  #warn(page: Page, start: number, message: string): void {
    if (!this.#hasWarned) page.note(start, message);
    this.#hasWarned = true;
  }
}
