import { QueryError, type QueryLocation } from '#plan';
import { QUERY_LIMITS, TOO_DEEP, TOO_LONG } from '../limits.js';

interface Token {
  readonly kind: 'word' | 'quoted' | 'string' | 'number' | 'symbol' | 'end';
  /** The token's text, without its quotes. */
  readonly text: string;
  readonly at: QueryLocation;
  readonly start: number;
  readonly end: number;
}

const SPACE = /(?:\s|--[^\n]*|\/\*[^]*?\*\/)*/y;
const FIRST_WORD = /(?:select|with|create|drop|insert|update|delete)\b/iy;
const PATTERNS: readonly (readonly [Token['kind'], RegExp])[] = [
  // A word can be a function with a prefix, which keeps its hyphens, or the name of a rule such as C:1.
  ['word', /(?:sky|time|ext):[a-z][\w-]*(?=\s*\()|@?[\p{L}_][\p{L}\p{N}\p{M}_$]*(?::\w+)?/iuy],
  ['number', /(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?(?![\p{L}\d_])/iuy],
  ['string', /'[^']*(?:''[^']*)*'/y],
  ['quoted', /"[^"]*(?:""[^"]*)*"|`[^`]*`/y],
  ['symbol', /<=|>=|<>|!=|=>|\|\||::|\/(?!\*)|[-+*%=<>(),.;[\]]/y],
];
const UNREADABLE: readonly (readonly [RegExp, string])[] = [
  [/^'/, 'This string is never closed.'],
  [/^["`]/, 'This quoted name is never closed.'],
  [/^\/\*/, 'This comment is never closed with "*/".'],
  [/^\d/, 'A name that starts with a digit needs double quotes, as in "1RXS".'],
  [/^[‘’“”]/, `This quote is a typeset one. Write ' around text, and " around a name.`],
];

function matchAt(pattern: RegExp, text: string, offset: number): string | undefined {
  pattern.lastIndex = offset;
  return pattern.exec(text)?.[0];
}

/** Tells SQL from WXQuery. No WXQuery starts with SQL's first words, and none lacks stream(). */
export function isSql(text: string): boolean {
  const start = text.slice(0, QUERY_LIMITS.characters);
  const isMisspelt = /\sfrom\s/i.test(start) && !/stream|\$/.test(start);
  return isMisspelt || matchAt(FIRST_WORD, start, matchAt(SPACE, start, 0)?.length ?? 0) !== undefined;
}

function tokenize(text: string, firstLine: number): Token[] {
  const tokens: Token[] = [];
  let offset = 0;
  let line = firstLine;
  let lineStart = 0;
  const pass = (passed: string): void => {
    for (const { index } of passed.matchAll(/\n/g)) {
      line++;
      lineStart = offset + index + 1;
    }
    offset += passed.length;
  };
  for (;;) {
    pass(matchAt(SPACE, text, offset) ?? '');
    const start = offset;
    const at = { line, column: offset - lineStart + 1 };
    if (offset === text.length) return [...tokens, { kind: 'end', text: '', at, start, end: start }];
    const [kind, pattern] = PATTERNS.find(([, own]) => matchAt(own, text, start) !== undefined) ?? [];
    if (!kind || !pattern) {
      const rest = text.slice(start, start + 2);
      throw new QueryError(UNREADABLE.find(([own]) => own.test(rest))?.[1] ?? `SQL has no "${[...rest][0]}" here.`, at);
    }
    const written = matchAt(pattern, text, start) as string;
    pass(written);
    const hasQuotes = kind === 'string' || kind === 'quoted';
    const inner = hasQuotes ? written.slice(1, -1).replaceAll(written[0].repeat(2), written[0]) : written;
    tokens.push({ kind, text: inner, at, start, end: offset });
  }
}

/** A cursor in a text's tokens. Keywords are passed to it in upper case, and match in any case. */
export class Tokens {
  readonly text: string;
  readonly #tokens: readonly Token[];
  #index = 0;
  #depth = 0;

  constructor(text: string, firstLine = 1) {
    if (text.length > QUERY_LIMITS.characters) throw new QueryError(TOO_LONG);
    this.text = text.replace(/\r\n?/g, '\n');
    this.#tokens = tokenize(this.text, firstLine);
  }

  peek(ahead = 0): Token {
    return this.#tokens[Math.min(this.#index + ahead, this.#tokens.length - 1)];
  }

  next(): Token {
    const token = this.peek();
    this.#index++;
    return token;
  }

  /** Whether these keywords or symbols come next; an empty one stands for any token. */
  sees(...expected: string[]): boolean {
    return expected.every((own, i) => {
      const { kind, text } = this.peek(i);
      return own === '' || ((kind === 'word' || kind === 'symbol') && text.toUpperCase() === own);
    });
  }

  take(...expected: string[]): boolean {
    if (!this.sees(...expected)) return false;
    this.#index += expected.length;
    return true;
  }

  takeAny<Choice extends string>(...choices: Choice[]): Choice | undefined {
    return choices.find((choice) => this.take(choice));
  }

  expect(...expected: string[]): void {
    for (const own of expected) if (!this.take(own)) this.expected(/\w/.test(own) ? own : `"${own}"`);
  }

  /** Takes the closing parenthesis after something that has been parsed, and returns that. */
  closed<Result>(result: Result): Result {
    this.expect(')');
    return result;
  }

  /** Parses one or more members, with commas between them. */
  list<Member>(parse: () => Member): Member[] {
    const members = [parse()];
    while (this.take(',')) members.push(parse());
    return members;
  }

  /** Gives the text from a token up to the cursor. */
  textFrom({ start }: Token): string {
    return this.text.slice(start, this.peek(-1).end);
  }

  nested<Result>(parse: () => Result): Result {
    if (++this.#depth > QUERY_LIMITS.nesting) this.fail(TOO_DEEP);
    const result = parse();
    this.#depth--;
    return result;
  }

  fail(message: string, at = this.peek().at): never {
    throw new QueryError(message, at);
  }

  expected(what: string): never {
    const { kind, start, end } = this.peek();
    const found =
      kind === 'end' ? 'the query ends' : `found ${JSON.stringify(this.text.slice(start, Math.min(end, start + 40)))}`;
    return this.fail(`Expected ${what}, but ${found}.`);
  }
}
