import { SaxesParser, type SaxesTagNS } from 'saxes';
import type { Field } from '#batch';
import { INPUT_LIMITS } from '../limits.js';
import type { Page } from '../page.js';
import { joinItems, type Document, type Parser } from '../parser.js';
import { unsupportedFormat } from '../recognize.js';
import { skipSpace, Templates } from '../template.js';
import { schemaOfDoctype } from './dtd.js';
import { findXmlGaps } from './xml-gaps.js';
import { BLANK, XmlItem } from './xml-item.js';

const TAG_END = 0x3e;

/**
 * saxes reads the document and judges whether it is well-formed. It is fed in pieces that end at a `>`, never past an
 * item's end, so that between two items the templates can take over without its knowing.
 */
export class XmlParser implements Parser {
  schema: readonly Field[] | undefined;
  readonly #saxes = new SaxesParser({ xmlns: true, position: false });
  readonly #templates = new Templates();
  readonly #item = new XmlItem();
  readonly #open: SaxesTagNS[] = [];
  #root: SaxesTagNS | undefined;
  /** How many elements enclose an item: 1, or 0 in a document that is one item. */
  #itemDepth = 1;
  /** All up to and with the root's start tag. */
  #head = Buffer.alloc(0);
  #isBetweenItems = false;
  #page!: Page;
  /** Offsets in the page. */
  #fed = 0;
  #itemStart = 0;
  #piece = { start: 0, text: '', position: 0 };

  constructor() {
    const saxes = this.#saxes;
    saxes.on('doctype', (doctype) => (this.schema = schemaOfDoctype(doctype, this.#page.start.source)));
    saxes.on('opentagstart', () => this.#onTagStart());
    saxes.on('opentag', (tag) => this.#onOpen(tag));
    saxes.on('closetag', (tag) => this.#onClose(tag));
    saxes.on('text', (text) => this.#onText(text));
    saxes.on('cdata', (text) => this.#onText(text));
    saxes.on('error', ({ message }) => this.#fail(`the XML is malformed: ${message}`));
  }

  parse(page: Page): number {
    this.#page = page;
    for (;;) {
      if (this.#isBetweenItems) this.#sliceRepeats(page);
      const pieceEnd = this.#findPieceEnd(page);
      if (pieceEnd <= this.#fed) break;
      this.#feed(pieceEnd);
    }
    if (page.isLast) this.#finish(page);
    const done = this.#root === undefined ? 0 : this.#isInItem ? this.#itemStart : this.#fed;
    this.#fed -= done;
    this.#itemStart -= done;
    return done;
  }

  frame(items: readonly Buffer[]): Document {
    const bytes = this.#itemDepth === 0 ? items[0] : joinItems(this.#head, items, '\n', `</${this.#root?.name}>`);
    return { options: { format: 'xml' }, bytes };
  }

  get #isInItem(): boolean {
    return this.#open.length > this.#itemDepth;
  }

  #sliceRepeats(page: Page): void {
    const { bytes, end } = page;
    for (let at = this.#fed; at >= 0; at = this.#templates.slice(page, this.#fed))
      this.#fed = skipSpace(bytes, at, end);
  }

  #findPieceEnd({ bytes, end }: Page): number {
    const endTag = this.#isInItem ? bytes.indexOf(`</${this.#open[this.#itemDepth].name}`, this.#fed) : this.#fed;
    const found = endTag < 0 ? -1 : bytes.indexOf(TAG_END, endTag);
    if (found >= 0 && found < end) return found + 1;
    return end === 0 ? 0 : bytes.lastIndexOf(TAG_END, end - 1) + 1;
  }

  #feed(end: number): void {
    const start = this.#fed;
    const text = this.#page.bytes.toString('utf8', start, end);
    this.#piece = { start, text, position: this.#piece.position + this.#piece.text.length };
    this.#fed = end;
    this.#isBetweenItems = false;
    this.#saxes.write(text);
  }

  #finish(page: Page): void {
    if (this.#open.length > 0) {
      const lastLine = page.bytes.findLastIndex((byte) => byte > 0x20) + 1;
      page.fail(lastLine, `the input ends before </${this.#open.at(-1)?.name}>. It may be cut off.`);
    }
    this.#feed(page.end);
    this.#saxes.close();
  }

  #onTagStart(): void {
    if (this.#root !== undefined && this.#open.length === 0)
      this.#fail('a second root element starts here. Put the items inside one element.');
    if (this.#open.length === 1 && this.#itemDepth === 1)
      this.#itemStart = this.#page.bytes.indexOf('<', this.#piece.start);
  }

  #onOpen(tag: SaxesTagNS): void {
    if (this.#root === undefined) this.#openRoot(tag);
    const depth = this.#open.push(tag) - this.#itemDepth;
    if (depth > INPUT_LIMITS.nesting)
      this.#refuseItem(`nests more than ${INPUT_LIMITS.nesting} levels deep, or is never closed`);
    if (this.#item.size > INPUT_LIMITS.valuesPerItem)
      this.#refuseItem(`has more than ${INPUT_LIMITS.valuesPerItem} values`);
    if (depth > 0) this.#item.open(tag, depth === 1 ? this.#root?.local : undefined);
  }

  #openRoot(tag: SaxesTagNS): void {
    if (tag.local === 'VOTABLE') this.#fail(unsupportedFormat('a VOTable'));
    this.#root = tag;
    this.#head = Buffer.from(this.#page.bytes.subarray(0, this.#fed));
    if (tag.local !== 'VOEvent') return;
    this.#itemDepth = 0;
    this.schema = undefined;
  }

  #onClose(tag: SaxesTagNS): void {
    // saxes reports a wrong end tag only after it has closed the element, which would end the item.
    const closed = tag.isSelfClosing ? tag.name : this.#lastEndTag();
    if (closed !== tag.name) this.#fail(`the XML is malformed: expected </${tag.name}>, but found </${closed}>.`);
    if (this.#isInItem) this.#item.close(tag);
    this.#open.pop();
    if (this.#open.length === this.#itemDepth) this.#endItem(this.#page, this.#itemStart, this.#fed);
  }

  #lastEndTag(): string {
    const { text, position } = this.#piece;
    const end = this.#saxes.position - position - 1;
    return text.slice(text.lastIndexOf('/', end) + 1, end).trimEnd();
  }

  #endItem(page: Page, start: number, end: number): void {
    this.#item.moveTo(page.builder);
    const shape = page.endItem(start, end);
    // XML 1.1 has other line breaks and control characters than the templates know.
    if (this.#itemDepth === 0 || this.#saxes.xmlDecl.version === '1.1') return;
    this.#templates.learn(page, start, end, shape, () => findXmlGaps(page.bytes, start, end));
    this.#isBetweenItems = true;
  }

  #onText(text: string): void {
    if (this.#isInItem) this.#item.text(text);
    else if (!BLANK.test(text)) this.#fail(`the text ${JSON.stringify(text.trim().slice(0, 40))} is outside any item.`);
  }

  #refuseItem(reason: string): never {
    return this.#page.fail(this.#itemStart, `the item that starts here ${reason}.`);
  }

  #fail(reason: string): never {
    const { start, text, position } = this.#piece;
    return this.#page.fail(
      start + Buffer.byteLength(text.slice(0, Math.max(0, this.#saxes.position - position - 1))),
      reason,
    );
  }
}
