import { IntList } from '#batch';
import { INPUT_LIMITS } from '../../limits.js';
import type { InputPage } from '../../reading/page.js';
import { skipSpace } from '../../text/scans.js';
import { SCAN_TEXT } from '../xml/xml-gaps.js';

const ENTITIES: Record<string, string> = { '&amp;': '&', '&lt;': '<', '&gt;': '>', '&quot;': '"', '&apos;': "'" };
const REFERENCES = Object.keys(ENTITIES).map((reference) => Buffer.from(reference));
const AMPERSAND = 0x26;

/** Returns where the tag ends if it stands at `at`, or else -1. */
function skipTag(bytes: Buffer, at: number, end: number, tag: Buffer): number {
  if (at + tag.length > end) return -1;
  for (let i = 0; i < tag.length; i++) if (bytes[at + i] !== tag[i]) return -1;
  return at + tag.length;
}

/** The fast path in front of saxes. It splits rows that have only bare tags, plain text and XML's five entities. */
export class RowScanner {
  /** The start and end offsets of each cell of the last row. */
  readonly #ranges = new IntList();
  #hasEntities = false;
  readonly #tags: Record<'row' | 'rowEnd' | 'cell' | 'cellEnd' | 'empty' | 'spacedEmpty', Buffer>;

  constructor(prefix: string) {
    this.#tags = {
      row: Buffer.from(`<${prefix}TR>`),
      rowEnd: Buffer.from(`</${prefix}TR>`),
      cell: Buffer.from(`<${prefix}TD>`),
      cellEnd: Buffer.from(`</${prefix}TD>`),
      empty: Buffer.from(`<${prefix}TD/>`),
      spacedEmpty: Buffer.from(`<${prefix}TD />`),
    };
  }

  /** Returns where the row ends, or -1 to leave it to saxes. */
  scan({ bytes, end }: InputPage, start: number): number {
    const ranges = this.#ranges;
    const { row, rowEnd, cell, cellEnd, empty, spacedEmpty } = this.#tags;
    ranges.length = 0;
    this.#hasEntities = false;
    for (let at = skipTag(bytes, start, end, row); at >= 0 && ranges.length <= 2 * INPUT_LIMITS.valuesPerItem;) {
      at = skipSpace(bytes, at, end);
      const textStart = skipTag(bytes, at, end, cell);
      if (textStart >= 0) {
        const textEnd = this.#skipText(bytes, textStart, end);
        ranges.push(textStart);
        ranges.push(textEnd);
        at = skipTag(bytes, textEnd, end, cellEnd);
        continue;
      }
      const next = Math.max(skipTag(bytes, at, end, empty), skipTag(bytes, at, end, spacedEmpty));
      if (next < 0) return skipTag(bytes, at, end, rowEnd);
      ranges.push(at);
      ranges.push(at);
      at = next;
    }
    return -1;
  }

  /** Returns the cells of the last row as byte ranges of the page, or as texts if one has to be decoded. */
  cells({ bytes }: InputPage): IntList | string[] {
    if (!this.#hasEntities) return this.#ranges;
    const { values, length } = this.#ranges;
    const texts: string[] = [];
    for (let i = 0; i < length; i += 2) {
      const text = bytes.toString('utf8', values[i], values[i + 1]);
      texts.push(text.includes('&') ? text.replace(/&\w+;/g, (reference) => ENTITIES[reference]) : text);
    }
    return texts;
  }

  #skipText(bytes: Buffer, start: number, end: number): number {
    for (let at = start; ;) {
      at = SCAN_TEXT(bytes, at, end);
      const reference = bytes[at] === AMPERSAND && REFERENCES.find((known) => skipTag(bytes, at, end, known) >= 0);
      if (!reference) return at;
      at += reference.length;
      this.#hasEntities = true;
    }
  }
}
