import { SaxesParser, type SaxesTagNS } from 'saxes';
import type { Field } from '#batch';
import { INPUT_LIMITS, MEGABYTE } from '../limits.js';
import type { Page } from '../page.js';
import { joinItems, type Document, type Parser } from '../parser.js';
import { unsupportedFormat } from '../recognize.js';
import { skipSpace, Templates } from '../template.js';
import { schemaOfDoctype } from './dtd.js';
import { findXmlGaps } from './xml-gaps.js';
import { BLANK, XmlItem } from './xml-item.js';

const TAG_END = 0x3e;
const AMPERSAND_OR_LITERAL = /&(?![#\w]*(?:;|$))|<!--.*?(?:-->|$)|<!\[CDATA\[.*?(?:\]\]>|$)|<\?.*?(?:\?>|$)/gs;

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
  /** What the items need of the prolog, and the root's start tag. */
  #head = '';
  #isBetweenItems = false;
  /** From the `<` of an item's start tag on, which may be pieces before saxes opens the element. */
  #isItemStarted = false;
  #bytesWithoutItem = 0;
  #page!: Page;
  /** Offsets in the page. */
  #fed = 0;
  #itemStart = 0;
  #piece = { start: 0, text: '', position: 0 };

  constructor() {
    const saxes = this.#saxes;
    saxes.on('doctype', (doctype) => this.#onDoctype(doctype));
    saxes.on('opentagstart', () => this.#onTagStart());
    saxes.on('opentag', (tag) => this.#onOpen(tag));
    saxes.on('closetag', (tag) => this.#onClose(tag));
    saxes.on('text', (text) => this.#onText(text));
    saxes.on('cdata', (text) => this.#onText(text));
    saxes.on('error', ({ message }) => this.#onError(message));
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
    const done = this.#root === undefined ? 0 : this.#isItemStarted ? this.#itemStart : this.#fed;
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
    // saxes gathers a comment or text until it ends.
    this.#bytesWithoutItem = this.#isItemStarted ? 0 : this.#bytesWithoutItem + end - start;
    if (this.#bytesWithoutItem > INPUT_LIMITS.itemBytes)
      this.#page.fail(start, `no item has started for ${INPUT_LIMITS.itemBytes / MEGABYTE} MB. A comment may be open.`);
    this.#saxes.write(text);
  }

  #finish(page: Page): void {
    if (this.#open.length > 0) {
      this.#refuseBareAmpersand(page.end);
      page.fail(page.end, `the input ends before </${this.#open.at(-1)?.name}>. It may be cut off.`);
    }
    this.#feed(page.end);
    this.#saxes.close();
  }

  #onDoctype(doctype: string): void {
    this.schema = schemaOfDoctype(doctype, this.#page.start.source);
    if (this.schema) this.#head = `<!DOCTYPE${doctype}>`;
  }

  #onError(message: string): never {
    if (message.includes('entity name')) this.#refuseBareAmpersand(this.#fed);
    return this.#fail(`the XML is malformed: ${message}`);
  }

  /** saxes takes all up to the next `;` for an entity's name, and so would blame a later line. */
  #refuseBareAmpersand(end: number): void {
    if (!this.#isItemStarted) return;
    const markup = this.#page.bytes.toString('latin1', this.#itemStart, end);
    for (const { 0: found, index } of markup.matchAll(AMPERSAND_OR_LITERAL)) {
      if (found === '&')
        this.#page.fail(this.#itemStart + index, 'the XML is malformed: this "&" starts no entity. Write it as &amp;.');
    }
  }

  #onTagStart(): void {
    if (this.#root !== undefined && this.#open.length === 0)
      this.#fail('a second root element starts here. Put the items inside one element.');
    if (this.#open.length > this.#itemDepth) return;
    this.#itemStart = this.#page.bytes.indexOf('<', this.#piece.start);
    this.#isItemStarted = this.#root !== undefined;
    this.#bytesWithoutItem = 0;
  }

  #onOpen(tag: SaxesTagNS): void {
    if (this.#root === undefined) this.#openRoot(tag);
    const depth = this.#open.push(tag) - this.#itemDepth;
    if (depth > INPUT_LIMITS.nesting)
      this.#refuseItem(`nests more than ${INPUT_LIMITS.nesting} levels deep, or is never closed`);
    if (depth > 0) this.#item.open(tag, depth === 1 ? this.#root?.local : undefined);
    if (this.#item.size > INPUT_LIMITS.valuesPerItem)
      this.#refuseItem(`has more than ${INPUT_LIMITS.valuesPerItem} values`);
  }

  #openRoot(tag: SaxesTagNS): void {
    if (tag.local === 'VOTABLE') this.#fail(unsupportedFormat('a VOTable'));
    this.#root = tag;
    const declaration =
      this.#saxes.xmlDecl.version === undefined ? '' : `<?xml version="${this.#saxes.xmlDecl.version}"?>`;
    this.#head = declaration + this.#head + this.#page.bytes.toString('utf8', this.#itemStart, this.#fed);
    if (tag.local !== 'VOEvent') return;
    this.#itemDepth = 0;
    // The prolog is part of the item, which is a document as it stands.
    this.#itemStart = 0;
    this.#isItemStarted = true;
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
    this.#isItemStarted = false;
    this.#item.moveTo(page.builder);
    const shape = page.endItem(start, end);
    // XML 1.1 has other line breaks and control characters than the templates know.
    if (this.#itemDepth === 0 || (this.#saxes.xmlDecl.version ?? '1.0') !== '1.0') return;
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
