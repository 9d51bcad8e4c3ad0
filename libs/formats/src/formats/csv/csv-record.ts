import { IntList } from '#batch';
import { INPUT_LIMITS, TOO_MANY_CELLS } from '../../limits.js';
import type { InputPage } from '../../reading/page.js';

const [QUOTE, APOSTROPHE, BACKSLASH, SPACE, TAB, LINE_FEED, RETURN] = Buffer.from('"\'\\ \t\n\r');
const NO_BYTE = -1;

const ESCAPED = Buffer.from('"\'\\#');
const RANGES_MAX = 2 * INPUT_LIMITS.valuesPerItem;

/** CSV writes a quote twice. STILTS puts a backslash before it, and also takes single quotes. */
export type Quoting = 'csv' | 'stilts' | 'none';

export function isLineBreak(byte: number): boolean {
  return byte === LINE_FEED || byte === RETURN;
}

export function quote(cell: string): string {
  return `"${cell.replaceAll('"', '""')}"`;
}

/** Undoubles the quotes in a cell. It works on bytes, since replacing millions of them in a string takes a gigabyte. */
function unquote(cell: Buffer): string {
  const plain = Buffer.allocUnsafe(cell.length);
  let length = 0;
  for (let at = 0; at < cell.length; at += cell[at] === QUOTE ? 2 : 1) plain[length++] = cell[at];
  return plain.toString('utf8', 0, length);
}

function unescape(cell: Buffer, mark: number): string {
  const plain = Buffer.allocUnsafe(cell.length);
  let length = 0;
  for (let at = 0; at < cell.length; at++) {
    if (cell[at] === mark || (cell[at] === BACKSLASH && ESCAPED.includes(cell[at + 1] ?? 0))) at++;
    plain[length++] = cell[at];
  }
  return plain.toString('utf8', 0, length);
}

/** Finds the first quote after the opening one that is not doubled, or returns -1. */
function findUndoubledQuote(bytes: Buffer, start: number): number {
  let close = bytes.indexOf(QUOTE, start + 1);
  while (close >= 0 && bytes[close + 1] === QUOTE) close = bytes.indexOf(QUOTE, close + 2);
  return close;
}

/** Finds the first quote like the opening one that is neither escaped nor doubled, or returns -1. */
function findUnescapedMark(bytes: Buffer, start: number): number {
  const mark = bytes[start];
  for (let at = start + 1; at < bytes.length; at++) {
    if (bytes[at] === BACKSLASH || (bytes[at] === mark && bytes[at + 1] === mark)) at++;
    else if (bytes[at] === mark) return at;
  }
  return -1;
}

/** Splits records into cells, which stay byte ranges of the page. Padding outside quotes is left out. */
export class RecordScanner {
  /** The start and end offsets of each cell of the last record. */
  readonly ranges = new IntList();
  /** The indexes of the cells that were in quotes. */
  readonly quoted = new Set<number>();
  readonly #delimiter: number;
  /** The byte that counts as padding beside the space. */
  readonly #otherBlank: number;
  /** A table that says for each byte whether it ends an unquoted cell. */
  readonly #endsCell = new Uint8Array(256);
  readonly #quote: number;
  readonly #otherQuote: number;

  /** With a space as the delimiter, any run of blanks separates two cells. */
  constructor(
    delimiter: string,
    private readonly quoting: Quoting = 'csv',
    isTabBlank = delimiter !== '\t',
  ) {
    this.#quote = quoting === 'none' ? NO_BYTE : QUOTE;
    this.#otherQuote = quoting === 'stilts' ? APOSTROPHE : NO_BYTE;
    this.#delimiter = delimiter.charCodeAt(0);
    this.#otherBlank = isTabBlank ? TAB : SPACE;
    const otherDelimiter = this.#delimiter === SPACE ? this.#otherBlank : this.#delimiter;
    for (const byte of [this.#delimiter, otherDelimiter, LINE_FEED, RETURN]) this.#endsCell[byte] = 1;
  }

  get width(): number {
    return this.ranges.length / 2;
  }

  /** Returns where the record's last line ends, or -1 if the page ends first. */
  scan(page: InputPage, at: number): number {
    const { bytes, end } = page;
    const plainEnd = this.#scanPlain(bytes, at, end);
    if (plainEnd >= 0) return plainEnd;
    const { ranges } = this;
    const delimiter = this.#delimiter;
    const endsCell = this.#endsCell;
    ranges.length = 0;
    if (this.quoted.size > 0) this.quoted.clear();
    for (;;) {
      at = this.#skipPadding(bytes, at, end);
      const start = at;
      if (at < end && (bytes[at] === this.#quote || bytes[at] === this.#otherQuote)) {
        at = this.#scanQuoted(page, start);
        if (at < 0) return -1;
      } else {
        while (at < end && endsCell[bytes[at]] === 0) at++;
        let cellEnd = at;
        while (cellEnd > start && (bytes[cellEnd - 1] === SPACE || bytes[cellEnd - 1] === TAB)) cellEnd--;
        ranges.push(start);
        ranges.push(cellEnd);
      }
      if (ranges.length > RANGES_MAX) page.fail(start, TOO_MANY_CELLS);
      const cellEnd = at;
      at = this.#skipPadding(bytes, at, end);
      if (at === end) return page.isLast ? at : -1;
      if (isLineBreak(bytes[at])) return at;
      if (bytes[at] === delimiter) at++;
      else if (delimiter !== SPACE || at === cellEnd)
        page.fail(at, 'text follows a closing quote. Inside a quoted cell, a quote is written twice.');
    }
  }

  text({ bytes }: InputPage, cell: number): string {
    const start = this.ranges.values[2 * cell];
    const end = this.ranges.values[2 * cell + 1];
    if (this.quoting === 'stilts' && this.quoted.has(cell))
      return unescape(bytes.subarray(start, end), bytes[start - 1]);
    const isEscaped = this.quoted.has(cell) && bytes.indexOf(QUOTE, start) < end;
    return isEscaped ? unquote(bytes.subarray(start, end)) : bytes.toString('utf8', start, end);
  }

  texts(page: InputPage): string[] {
    return Array.from({ length: this.width }, (_, cell) => this.text(page, cell));
  }

  /** The fast path of `scan`, for a whole line without quotes and blanks. Returns -1 for any other line. */
  #scanPlain(bytes: Buffer, start: number, end: number): number {
    const delimiter = this.#delimiter;
    const { values } = this.ranges;
    if (delimiter === SPACE || this.quoted.size > 0) return -1;
    const countMax = Math.min(values.length - 1, RANGES_MAX);
    values[0] = start;
    for (let at = start, count = 1; at < end; at++) {
      let byte = bytes[at];
      while (byte > APOSTROPHE && byte !== delimiter) byte = bytes[++at];
      if (at >= end) return -1;
      values[count++] = at;
      if (byte === LINE_FEED || byte === RETURN) {
        this.ranges.length = count;
        return at;
      }
      if (byte !== delimiter || count >= countMax) return -1;
      values[count++] = at + 1;
    }
    return -1;
  }

  #skipPadding(bytes: Buffer, at: number, end: number): number {
    while (at < end && (bytes[at] === SPACE || bytes[at] === this.#otherBlank)) at++;
    return at;
  }

  #scanQuoted(page: InputPage, start: number): number {
    const { bytes, end } = page;
    const close = (this.quoting === 'stilts' ? findUnescapedMark : findUndoubledQuote)(bytes, start);
    if (close < 0 || close >= end)
      return page.isLast ? page.fail(start, 'this quote is never closed. The input may be cut off.') : -1;
    this.quoted.add(this.width);
    this.ranges.push(start + 1);
    this.ranges.push(close);
    return close + 1;
  }
}
