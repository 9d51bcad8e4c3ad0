import { INPUT_LIMITS, TOO_MANY_CELLS } from '../../limits.js';
import type { InputPage } from '../../reading/page.js';
import { skipSpace } from '../../text/scans.js';
import type { SaxesFeed } from '../xml/saxes-feed.js';
import { BinaryRows } from './binary-rows.js';
import { RowScanner } from './row-scanner.js';
import { TextualRows } from './textual-rows.js';
import type { VotableField } from './votable-field.js';
import { VotableError, type Attributes } from './votable-markup.js';

const TAG_START = 0x3c;
const NO_BASE64 = 'the stream has a character that is no base64.';
const CHILD_TAGS = new Map(Object.entries({ TABLEDATA: 'TR', TR: 'TD' }));

/** Reads one DATA element, from saxes' events inside it and with the fast paths between those. */
export class TableData {
  rows: TextualRows | BinaryRows | undefined;
  /** Where the TR that saxes is reading starts in the page. */
  rowStart: number | undefined;
  #scanner: RowScanner | undefined;
  #cells: string[] = [];
  /** What follows the last piece that saxes has read, if a fast path can take it. */
  #next: 'row' | 'base64' | undefined;

  constructor(
    private readonly feed: SaxesFeed,
    /** The table's fields. They are undefined for a table that is skipped. */
    private readonly fields: readonly VotableField[] | undefined,
    private readonly isFromAstropy: boolean,
  ) {}

  /** Reads on as far as that needs no saxes. Returns false if saxes has to wait for the next page too. */
  readAhead(page: InputPage): boolean {
    if (this.#next === 'base64' && !this.#readBase64(page)) return false;
    if (this.#next === 'row') this.#readRows(page, this.#scanner as RowScanner);
    return true;
  }

  /** This must be called before saxes gets another piece. */
  leaveFastPath(): void {
    this.#next = undefined;
  }

  open(parent: string, name: string, prefix: string, attributes: Attributes): void {
    if (parent === 'DATA' && name === 'TABLEDATA') this.#scanner = new RowScanner(prefix);
    this.#next = name === 'TABLEDATA' && parent === 'DATA' ? 'row' : name === 'STREAM' ? 'base64' : undefined;
    if (!this.fields) return;
    if (parent === 'DATA') return name === 'INFO' ? undefined : this.#startRows(this.fields, name, prefix);
    const expected = parent.startsWith('BINARY') ? 'STREAM' : CHILD_TAGS.get(parent);
    if (name !== expected) throw new VotableError(`a ${parent} can't contain <${name}>.`);
    const { href, encoding } = attributes;
    if (name === 'STREAM' && href !== undefined)
      throw new VotableError(
        `the rows are not in this file, but at "${href}", and StarGlobe fetches nothing. Save the table with its rows inline.`,
      );
    if (encoding !== undefined && encoding !== (name === 'STREAM' ? 'base64' : 'none'))
      throw new VotableError(`this ${name} has the encoding "${encoding}", which StarGlobe doesn't read.`);
    if (name === 'TR') this.#cells = [];
    if (name === 'TD' && this.#cells.push('') > INPUT_LIMITS.valuesPerItem) throw new VotableError(TOO_MANY_CELLS);
  }

  text(parent: string, text: string): void {
    const { rows } = this;
    if (!this.fields || parent === 'INFO') return;
    if (parent === 'TD') this.#cells[this.#cells.length - 1] += text;
    else if (parent === 'STREAM' && rows instanceof BinaryRows) {
      if (rows.read(this.feed.page, text) < text.length) throw new VotableError(NO_BASE64);
    } else if (text.trim() !== '')
      throw new VotableError(`the text ${JSON.stringify(text.trim().slice(0, 40))} is outside any cell.`);
  }

  close(name: string): void {
    const { rows, rowStart, feed } = this;
    this.#next = name === 'TR' && rowStart !== undefined ? 'row' : undefined;
    if (name === 'STREAM' && rows instanceof BinaryRows) rows.endStream(feed.page);
    if (name !== 'TR' || rowStart === undefined) return;
    if (rows instanceof TextualRows) rows.addRow(feed.page, rowStart, feed.offset, this.#cells);
    this.rowStart = undefined;
  }

  #startRows(fields: readonly VotableField[], name: string, prefix: string): void {
    if (this.rows) throw new VotableError('this table has rows already.');
    if (name === 'TABLEDATA') return void (this.rows = new TextualRows(fields, prefix));
    if (name !== 'BINARY' && name !== 'BINARY2')
      throw new VotableError(
        `the rows are serialized as ${name}, which StarGlobe doesn't read in a VOTable. Save them as TABLEDATA, BINARY or BINARY2, or as a FITS file.`,
      );
    const doubtful = this.isFromAstropy ? fields.find((field) => field.isMiscountedByAstropy) : undefined;
    if (doubtful)
      throw new VotableError(
        `astropy writes arrays like those of "${doubtful.column.name}" in ${name} otherwise than the standard says. Save the table as TABLEDATA.`,
      );
    this.rows = new BinaryRows(fields, name);
  }

  #readRows(page: InputPage, scanner: RowScanner): void {
    const { feed, rows } = this;
    for (;;) {
      feed.offset = skipSpace(page.bytes, feed.offset, page.end);
      const end = scanner.scan(page, feed.offset);
      if (end < 0) return;
      if (rows instanceof TextualRows) rows.addRow(page, feed.offset, end, scanner.cells(page));
      feed.offset = end;
    }
  }

  /** Reads base64 up to the next tag, and returns whether it has reached one. */
  #readBase64(page: InputPage): boolean {
    const { feed, rows } = this;
    const tag = page.bytes.subarray(0, page.end).indexOf(TAG_START, feed.offset);
    const end = tag < 0 ? page.end : tag;
    if (!(rows instanceof BinaryRows)) feed.offset = end;
    else feed.offset += rows.read(page, page.bytes.toString('latin1', feed.offset, end));
    const mayBeReference = tag < 0 && /^&(?:#\w{0,3})?$/.test(page.bytes.toString('latin1', feed.offset, end));
    if (feed.offset < end && !mayBeReference) page.fail(feed.offset, NO_BASE64);
    return tag >= 0;
  }
}
