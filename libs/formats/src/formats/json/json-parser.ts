import type { InputPage } from '../../reading/page.js';
import { joinItems, type Document, type Parser } from '../../reading/parser.js';
import { Templates } from '../../reading/template.js';
import { TokenCache } from '../../reading/token-cache.js';
import { skipSpace } from '../../text/scans.js';
import { BYTE_ORDER_MARK, skipByteOrderMark } from '../../text/utf8.js';
import { failExpecting, IncompleteJson, JsonItem } from './json-item.js';

const [COMMA, OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT] = Buffer.from(',[]{');

/** Parses JSON documents, lines, or a top-level array's elements. In NDJSON, an array of non-objects is one item. */
export class JsonParser implements Parser {
  readonly packetExtension = 'json';
  readonly #templates = new Templates();
  readonly #tokens = new TokenCache();
  /** What came last in the top-level array that is open. */
  #last: 'bracket' | 'item' | 'comma' | undefined;

  constructor(private readonly format: 'json' | 'ndjson') {}

  parse(page: InputPage): number {
    const { bytes, end } = page;
    let at = skipSpace(bytes, 0, end);
    while (at < end) {
      const next = this.#step(page, at);
      if (next < 0) break;
      at = skipSpace(bytes, next, end);
    }
    if (page.isLast && at < end) page.fail(at, 'the input ends inside the item that starts here. It may be cut off.');
    if (page.isLast && this.#last) page.fail(end, 'the input ends before the closing "]". It may be cut off.');
    return at;
  }

  frame(items: readonly Buffer[]): Document {
    return { options: { format: 'json' }, bytes: joinItems('[', items, ',\n', ']') };
  }

  /** Reads one item or one mark of the top-level array. Returns -1 if the page ends first. */
  #step(page: InputPage, at: number): number {
    const { bytes, end } = page;
    const byte = bytes[at];
    // Files that were concatenated keep their byte order marks.
    const afterMark = byte === BYTE_ORDER_MARK[0] && this.#last === undefined ? skipByteOrderMark(bytes, at) : at;
    if (afterMark > at) return afterMark;
    if (this.#last === undefined && byte === OPEN_ARRAY) {
      const inside = skipSpace(bytes, at + 1, end);
      if (inside === end) return -1;
      if (this.format === 'ndjson' && bytes[inside] !== OPEN_OBJECT) return this.#item(page, at);
      this.#last = 'bracket';
    } else if (byte === CLOSE_ARRAY && (this.#last === 'bracket' || this.#last === 'item')) this.#last = undefined;
    else if (this.#last !== 'item') return this.#item(page, at);
    else if (byte === COMMA) this.#last = 'comma';
    else {
      failExpecting(page, at, '"," or "]"');
      return -1;
    }
    return at + 1;
  }

  #item(page: InputPage, start: number): number {
    let end = this.#templates.slice(page, start);
    if (end < 0) end = this.#parseItem(page, start);
    if (end >= 0 && this.#last) this.#last = 'item';
    return end;
  }

  #parseItem(page: InputPage, start: number): number {
    const item = new JsonItem(page, start, this.#tokens);
    try {
      item.read();
    } catch (error) {
      page.builder.abandonItem();
      if (error instanceof IncompleteJson) return -1;
      throw error;
    }
    const shape = page.endItem(start, item.at);
    // Only objects get templates, since a bare value has no markup to tell where it ends.
    if (page.bytes[start] === OPEN_OBJECT) this.#templates.learn(page, start, item.at, shape, () => item.gaps);
    return item.at;
  }
}
