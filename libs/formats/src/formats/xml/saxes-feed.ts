import type { SaxesParser } from 'saxes';
import type { InputPage } from '../../reading/page.js';

const AMPERSAND_OR_LITERAL = /&(?![#\w]*(?:;|$))|<!--.*?(?:-->|$)|<!\[CDATA\[.*?(?:\]\]>|$)|<\?.*?(?:\?>|$)/gs;
/** Matches XML's blanks, with the line breaks of XML 1.1. JavaScript's `\s` includes characters of XML names. */
const XML_SPACE = /[ \t\r\n\u0085\u2028]/;

/** Turns the message of one of saxes' errors into the reason for an InputError. */
export function reasonOf(message: string): string {
  const hint = message.includes('undefined entity') ? " Only XML's own five are known, whatever a DTD declares." : '';
  return `the XML is malformed: ${message}${hint}`;
}

/** Gives saxes a page piece by piece, and knows where in the page it is. */
export class SaxesFeed {
  page!: InputPage;
  /** How far the page has been consumed. A parser moves this past what it reads without saxes. */
  offset = 0;
  #piece = { start: 0, text: '', position: 0 };

  constructor(private readonly saxes: Pick<SaxesParser, 'position'> & { write(text: string): unknown }) {}

  /** The offset of the tag that saxes has just begun, provided that the piece has no other tag. */
  get tagStart(): number {
    return this.page.bytes.indexOf('<', this.#piece.start);
  }

  writeUpTo(end: number): void {
    const start = this.offset;
    const text = this.page.bytes.toString('utf8', start, end);
    this.#piece = { start, text, position: this.#piece.position + this.#piece.text.length };
    this.offset = end;
    this.saxes.write(text);
  }

  /** Refuses a wrong end tag. saxes reports it only after it has closed the element, which would end an item. */
  requireEndTag({ name, isSelfClosing }: { readonly name: string; readonly isSelfClosing: boolean }): void {
    if (isSelfClosing) return;
    const { text, position } = this.#piece;
    const end = this.saxes.position - position - 1;
    const [closed] = text.slice(text.lastIndexOf('/', end) + 1, end).split(XML_SPACE, 1);
    if (closed !== name) this.fail(`the XML is malformed: expected </${name}>, but found </${closed}>.`);
  }

  /** Refuses a stray `&`. saxes takes all up to the next `;` for an entity's name, and would blame a later line. */
  refuseBareAmpersand(start: number, end: number): void {
    for (const { 0: found, index } of this.page.bytes.toString('latin1', start, end).matchAll(AMPERSAND_OR_LITERAL)) {
      if (found === '&')
        this.page.fail(start + index, 'the XML is malformed: this "&" starts no entity. Write it as &amp;.');
    }
  }

  /** Throws an InputError at the last character that saxes has read. */
  fail(reason: string): never {
    const { start, text, position } = this.#piece;
    const before = text.slice(0, Math.max(0, this.saxes.position - position - 1));
    return this.page.fail(start + Buffer.byteLength(before), reason);
  }
}
