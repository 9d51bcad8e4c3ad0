import { TEXT_TOKENS, Token, UNNAMED_ITEM, type ValueType } from '#batch';
import { INPUT_LIMITS } from '../../limits.js';
import type { InputPage } from '../../reading/page.js';
import type { Gap } from '../../reading/template.js';
import { TOO_MANY_NAMES, type TokenCache } from '../../reading/token-cache.js';
import { scanBoolean, scanNumber, scanPlainString } from '../../text/json-scans.js';
import { scanUntil, skipSpace, type ByteScan } from '../../text/scans.js';

const [QUOTE, BACKSLASH, COMMA, COLON, OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT] = Buffer.from('"\\,:[]{}');
const ITEM = new Token({ kind: 'element', name: UNNAMED_ITEM });
const ARRAY_ITEM = new Token({ kind: 'element', name: UNNAMED_ITEM, array: true });
const EXCERPT_BYTES = 40;
const scanWordLike = scanUntil((byte) => !/[\w.+-]/.test(String.fromCharCode(byte)));

/** Thrown when the page ends before the item does. */
export class IncompleteJson extends Error {}

/** Reads one JSON value into the page's builder. Numbers stay text, so that every digit of an id is kept. */
export class JsonItem {
  readonly gaps: Gap[] = [];
  at: number;
  #size = 0;

  constructor(
    private readonly page: InputPage,
    private readonly start: number,
    private readonly tokens: TokenCache,
  ) {
    this.at = start;
  }

  read(): void {
    this.tokens.startItem();
    this.#element(this.#peek() === OPEN_ARRAY ? ARRAY_ITEM : ITEM, 1);
  }

  #element(token: Token, depth: number): void {
    if (depth > INPUT_LIMITS.nesting) this.#refuse(`nests more than ${INPUT_LIMITS.nesting} levels deep`);
    const { builder } = this.page;
    this.#open(token);
    const first = this.#peek();
    if (first === OPEN_OBJECT) this.#list(CLOSE_OBJECT, () => this.#member(depth + 1));
    else if (first === OPEN_ARRAY) this.#array(UNNAMED_ITEM, depth + 1);
    else if (first === QUOTE) this.#stringValue();
    else if (first === 0x74 || first === 0x66) this.#bareValue('boolean', scanBoolean);
    else this.#bareValue('number', scanNumber);
    builder.close();
  }

  #open(token: Token): void {
    if (++this.#size > INPUT_LIMITS.valuesPerItem) this.#refuse(`has more than ${INPUT_LIMITS.valuesPerItem} values`);
    if (this.tokens.hasTooManyNames) this.#refuse(TOO_MANY_NAMES);
    this.page.builder.open(token);
  }

  #member(depth: number): void {
    if (this.#peek() !== QUOTE) this.#expected('a name in double quotes');
    const name = this.#string();
    if (this.#peek() !== COLON) this.#expected('":"');
    this.at++;
    if (this.#peek() !== OPEN_ARRAY) return this.#element(this.#token(name, false, false), depth);
    if (this.#array(name, depth) > 0) return;
    this.#open(this.#token(name, false, true));
    this.page.builder.close();
  }

  #array(name: string, depth: number): number {
    return this.#list(CLOSE_ARRAY, () => this.#element(this.#token(name, true, this.#peek() === OPEN_ARRAY), depth));
  }

  /** Reads the comma-separated entries up to `closer`, and returns their number. */
  #list(closer: number, readEntry: () => void): number {
    this.at++;
    let count = 0;
    for (; this.#peek() !== closer; count++) {
      if (count > 0 && this.#peek() !== COMMA) this.#expected(`"," or "${String.fromCharCode(closer)}"`);
      if (count > 0) this.at++;
      readEntry();
    }
    this.at++;
    return count;
  }

  #bareValue(type: ValueType, scan: ByteScan): void {
    const { bytes, end, builder, isLast } = this.page;
    const wordEnd = scanWordLike(bytes, this.at, end);
    if (wordEnd === end && !isLast) throw new IncompleteJson();
    if (scan(bytes, this.at, end) !== wordEnd) this.#expected('a value');
    builder.range(TEXT_TOKENS[type], this.at, wordEnd);
    this.gaps.push({ start: this.at, end: wordEnd, scan });
    this.at = wordEnd;
  }

  #stringValue(): void {
    const { bytes, end, builder } = this.page;
    const start = this.at + 1;
    const plainEnd = scanPlainString(bytes, start, end);
    if (plainEnd < end && bytes[plainEnd] === QUOTE) {
      builder.range(TEXT_TOKENS.quoted, start, plainEnd);
      this.at = plainEnd + 1;
    } else builder.value(TEXT_TOKENS.quoted, this.#string());
    this.gaps.push({ start, end: this.at - 1, scan: scanPlainString });
  }

  #string(): string {
    const { bytes, end } = this.page;
    const start = this.at;
    const plainEnd = scanPlainString(bytes, start + 1, end);
    let at = plainEnd;
    while (at < end && bytes[at] === BACKSLASH) at = scanPlainString(bytes, at + 2, end);
    if (at >= end) throw new IncompleteJson();
    if (bytes[at] !== QUOTE)
      this.page.fail(at, 'the JSON is malformed: a string is not closed on its line, or has a control character.');
    this.at = at + 1;
    if (at === plainEnd) return bytes.toString('utf8', start + 1, at);
    try {
      return JSON.parse(bytes.toString('utf8', start, this.at)) as string;
    } catch {
      return this.page.fail(start, 'the JSON is malformed: this string has a backslash that starts no escape.');
    }
  }

  #token(name: string, listed: boolean, array: boolean): Token {
    const key = `${Number(listed) + 2 * Number(array)}${name}`;
    return this.tokens.get(key, () => ({
      kind: 'element',
      name,
      listed: listed || undefined,
      array: array || undefined,
    }));
  }

  #peek(): number {
    const { bytes, end } = this.page;
    this.at = skipSpace(bytes, this.at, end);
    if (this.at === end) throw new IncompleteJson();
    return bytes[this.at];
  }

  #expected(what: string): never {
    failExpecting(this.page, this.at, what);
    throw new IncompleteJson();
  }

  #refuse(reason: string): never {
    return this.page.fail(this.start, `the item that starts here ${reason}.`);
  }
}

/** Throws a syntax error, unless the page ends inside the word that the message would quote. */
export function failExpecting(page: InputPage, at: number, what: string): void {
  const end = Math.min(at + EXCERPT_BYTES, page.end);
  if (!page.isLast && scanWordLike(page.bytes, at, end) === page.end) return;
  const [found] = /^[\w.+-]+|./su.exec(page.bytes.toString('utf8', at, end)) ?? [];
  page.fail(at, `the JSON is malformed: expected ${what}, but found ${JSON.stringify(found)}.`);
}
