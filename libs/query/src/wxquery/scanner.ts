import { QueryError, type QueryLocation } from '#plan';
import { lowerBound } from '#sky';

const NAME_START = String.raw`\p{L}_`;
const NAME_PART = String.raw`\p{L}\p{N}\p{M}_.\-`;
const LOCAL_NAME = `[${NAME_START}][${NAME_PART}]*`;
const NAME = new RegExp(`${LOCAL_NAME}(?::${LOCAL_NAME})?`, 'uy');
const SPACE = /\s*/y;
const ENTITIES = new Map(Object.entries({ lt: '<', gt: '>', amp: '&', quot: '"', apos: "'" }));
const REFERENCE = /&(?:#x([0-9a-fA-F]{1,6})|#(\d{1,7})|(\w+));/g;

/** Replaces XML's character and entity references. An ampersand that starts none stays as it is. */
export function decodeReferences(text: string): string {
  return text.replace(REFERENCE, (whole, hex?: string, decimal?: string, entity?: string) => {
    if (entity !== undefined) return ENTITIES.get(entity) ?? whole;
    const code = hex === undefined ? Number(decimal) : parseInt(hex, 16);
    return code <= 0x10ffff ? String.fromCodePoint(code) : whole;
  });
}

/**
 * A cursor in a query's text. There is no token stream, because what is a keyword, a name or literal text depends on
 * where the parser is. Methods named `raw` don't skip white space and comments first.
 */
export class Scanner {
  offset = 0;
  readonly #lineStarts = [0];
  /** The last skip and the last name are cached, since many productions look at each token. */
  #skippedTo = -1;
  #namedAt = -1;
  #name: string | undefined;

  constructor(
    private readonly text: string,
    private readonly firstLine: number,
  ) {
    for (let at = 0; (at = text.indexOf('\n', at) + 1) > 0;) this.#lineStarts.push(at);
  }

  skip(): void {
    if (this.offset === this.#skippedTo) return;
    this.takeRaw(SPACE);
    while (this.text.startsWith('(:', this.offset)) {
      this.#skipComment();
      this.takeRaw(SPACE);
    }
    this.#skippedTo = this.offset;
  }

  #skipComment(): void {
    const start = this.offset;
    let depth = 0;
    do {
      if (this.offset >= this.text.length)
        throw new QueryError('This comment is never closed with ":)".', this.placeOf(start));
      if (this.takeRaw('(:')) depth++;
      else if (this.takeRaw(':)')) depth--;
      else this.offset++;
    } while (depth > 0);
  }

  /** A regular expression must be sticky. */
  #matchRaw(pattern: string | RegExp): string | undefined {
    if (typeof pattern === 'string') return this.text.startsWith(pattern, this.offset) ? pattern : undefined;
    pattern.lastIndex = this.offset;
    return pattern.test(this.text) ? this.text.slice(this.offset, pattern.lastIndex) : undefined;
  }

  takeRaw(pattern: string | RegExp): string | undefined {
    const found = this.#matchRaw(pattern);
    this.offset += found?.length ?? 0;
    return found;
  }

  sees(pattern: string | RegExp): boolean {
    this.skip();
    return this.#matchRaw(pattern) !== undefined;
  }

  take(pattern: string | RegExp): string | undefined {
    this.skip();
    return this.takeRaw(pattern);
  }

  expect(symbol: string): void {
    if (!this.take(symbol)) this.expected(`"${symbol}"`);
  }

  peekName(): string | undefined {
    this.skip();
    if (this.#namedAt !== this.offset) this.#name = this.#matchRaw(NAME);
    this.#namedAt = this.offset;
    return this.#name;
  }

  name(what: string): string {
    const name = this.peekName() ?? this.expected(what);
    this.offset += name.length;
    return name;
  }

  /** Whether a name comes next, and after it the pattern. */
  seesNameBefore(pattern: string | RegExp): boolean {
    const name = this.peekName();
    if (name === undefined) return false;
    const start = this.offset;
    this.offset += name.length;
    const seen = this.sees(pattern);
    this.offset = start;
    return seen;
  }

  takeKeyword(word: string): boolean {
    return this.peekName() === word && this.takeRaw(word) !== undefined;
  }

  expectKeyword(word: string): void {
    if (!this.takeKeyword(word)) this.expected(`"${word}"`);
  }

  /** Parses one or more members, with commas between them. */
  list<Member>(parse: () => Member): Member[] {
    const members = [parse()];
    while (this.take(',')) members.push(parse());
    return members;
  }

  string(what: string): string {
    if (!this.sees(/["']/y)) this.expected(what);
    const quoted = this.takeRaw(/"(?:[^"]|"")*"|'(?:[^']|'')*'/y) ?? this.fail('This string is never closed.');
    return decodeReferences(quoted.slice(1, -1).replaceAll(quoted[0].repeat(2), quoted[0]));
  }

  atEnd(): boolean {
    this.skip();
    return this.offset >= this.text.length;
  }

  /** Gives the location of the next token. */
  place(): QueryLocation {
    this.skip();
    return this.placeOf(this.offset);
  }

  placeOf(offset: number): QueryLocation {
    const line = lowerBound(this.#lineStarts, offset + 1) - 1;
    return { line: line + this.firstLine, column: offset - this.#lineStarts[line] + 1 };
  }

  fail(message: string, place = this.place()): never {
    throw new QueryError(message, place);
  }

  expected(what: string): never {
    const found = this.atEnd() ? undefined : (this.peekName() ?? this.#matchRaw(/[\d.]+|./suy));
    const hint = found !== undefined && /^[A-Z]+$/.test(found) ? ' Keywords are written in lower case.' : '';
    return this.fail(`Expected ${what}, but ${found === undefined ? 'the query ends' : `found "${found}"`}.${hint}`);
  }
}
