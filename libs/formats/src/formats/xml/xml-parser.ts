import { SaxesParser, type SaxesTagNS } from 'saxes';
import type { Field } from '#batch';
import { INPUT_LIMITS, ITEM_SIZE } from '../../limits.js';
import { declaringUtf8 } from '../../reading/encoding.js';
import type { InputPage } from '../../reading/page.js';
import { joinItems, type Document, type Parser } from '../../reading/parser.js';
import { Templates } from '../../reading/template.js';
import { TOO_MANY_NAMES } from '../../reading/token-cache.js';
import { skipSpace } from '../../text/scans.js';
import { schemaOfDoctype } from './dtd.js';
import { reasonOf, SaxesFeed } from './saxes-feed.js';
import { findXmlGaps } from './xml-gaps.js';
import { BLANK, XmlItem } from './xml-item.js';

const TAG_END = 0x3e;

/**
 * Parses XML with saxes, which judges whether it is well-formed. saxes is fed in pieces that end at a `>` and never
 * past an item's end, so that between two items the templates can take over without its knowing.
 */
export class XmlParser implements Parser {
  schema: readonly Field[] | undefined;
  /** Set if the root is a VOTABLE. The parser then stops without consuming any of the input. */
  hasFoundVotable = false;
  readonly #saxes = new SaxesParser({ xmlns: true, position: false });
  readonly #feed = new SaxesFeed(this.#saxes);
  readonly #templates = new Templates();
  readonly #item = new XmlItem();
  readonly #open: SaxesTagNS[] = [];
  #doctypeSchema: readonly Field[] | undefined;
  #root: SaxesTagNS | undefined;
  /** How many elements enclose an item: 1, or 0 in a document that is one item. */
  #itemDepth = 1;
  /** The part of the prolog that the items need, and the root's start tag. */
  #head = '';
  #isBetweenItems = false;
  /** True from the `<` of an item's start tag on, which may be several pieces before saxes opens the element. */
  #isItemStarted = false;
  #bytesWithoutItem = 0;
  /** The offset in the page at which the current item starts. */
  #itemStart = 0;

  /** `isItem` says of a root's name whether it is one item, as a VOEvent always is. */
  constructor(private readonly isItem: (root: string) => boolean) {
    const saxes = this.#saxes;
    saxes.on('doctype', (doctype) => this.#onDoctype(doctype));
    saxes.on('opentagstart', () => this.#onTagStart());
    saxes.on('opentag', (tag) => this.#onOpen(tag));
    saxes.on('closetag', (tag) => this.#onClose(tag));
    saxes.on('text', (text) => this.#onText(text));
    saxes.on('cdata', (text) => this.#onText(text));
    saxes.on('error', ({ message }) => this.#onError(message));
  }

  parse(page: InputPage): number {
    this.#feed.page = page;
    for (;;) {
      if (this.#isBetweenItems) this.#sliceRepeats(page);
      const pieceEnd = this.#findPieceEnd(page);
      if (pieceEnd <= this.#feed.offset) break;
      this.#write(pieceEnd);
      if (this.hasFoundVotable) return 0;
    }
    if (page.isLast) this.#finish(page);
    const done = this.#root === undefined ? 0 : this.#isItemStarted ? this.#itemStart : this.#feed.offset;
    this.#feed.offset -= done;
    this.#itemStart -= done;
    return done;
  }

  frame(items: readonly Buffer[]): Document {
    if (this.#itemDepth === 0) return { options: { format: 'xml', item: 'root' }, bytes: items[0] };
    return { options: { format: 'xml' }, bytes: joinItems(this.#head, items, '\n', `</${this.#root?.name}>`) };
  }

  get packetExtension(): 'xml' | undefined {
    return this.#itemDepth === 0 ? 'xml' : undefined;
  }

  get #isInItem(): boolean {
    return this.#open.length > this.#itemDepth;
  }

  #sliceRepeats(page: InputPage): void {
    const { bytes, end } = page;
    for (let at = this.#feed.offset; at >= 0; at = this.#templates.slice(page, this.#feed.offset))
      this.#feed.offset = skipSpace(bytes, at, end);
  }

  #findPieceEnd({ bytes, end }: InputPage): number {
    const endTag = this.#isInItem
      ? bytes.indexOf(`</${this.#open[this.#itemDepth].name}`, this.#feed.offset)
      : this.#feed.offset;
    const found = endTag < 0 ? -1 : bytes.indexOf(TAG_END, endTag);
    if (found >= 0 && found < end) return found + 1;
    return end === 0 ? 0 : bytes.lastIndexOf(TAG_END, end - 1) + 1;
  }

  #write(end: number): void {
    const { page, offset } = this.#feed;
    this.#isBetweenItems = false;
    // saxes buffers a comment or text until it ends, so its length has to be limited here.
    this.#bytesWithoutItem = this.#isItemStarted ? 0 : this.#bytesWithoutItem + end - offset;
    if (this.#bytesWithoutItem > INPUT_LIMITS.itemBytes)
      page.fail(offset, `no item has started for ${ITEM_SIZE}. A comment may be open.`);
    this.#feed.writeUpTo(end);
  }

  #finish(page: InputPage): void {
    if (this.#open.length > 0) {
      if (this.#isItemStarted) this.#feed.refuseBareAmpersand(this.#itemStart, page.end);
      page.fail(page.end, `the input ends before </${this.#open.at(-1)?.name}>. It may be cut off.`);
    }
    this.#write(page.end);
    this.#saxes.close();
    if (this.#itemDepth > 0) return;
    page.decoded = declaringUtf8(page.bytes.subarray(0, page.end));
    this.#endItem(page, 0, page.decoded.length);
  }

  #onDoctype(doctype: string): void {
    this.#doctypeSchema = schemaOfDoctype(doctype, this.#feed.page.start.source);
    if (this.#doctypeSchema) this.#head = `<!DOCTYPE${doctype}>`;
  }

  #onError(message: string): never {
    if (message.includes('entity name') && this.#isItemStarted)
      this.#feed.refuseBareAmpersand(this.#itemStart, this.#feed.offset);
    return this.#feed.fail(reasonOf(message));
  }

  #onTagStart(): void {
    if (this.#root !== undefined && this.#open.length === 0)
      this.#feed.fail('a second root element starts here. Put the items inside one element.');
    if (this.#open.length > this.#itemDepth) return;
    this.#itemStart = this.#feed.tagStart;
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
    if (this.#item.hasTooManyNames) this.#refuseItem(TOO_MANY_NAMES);
  }

  #openRoot(tag: SaxesTagNS): void {
    this.hasFoundVotable = tag.local === 'VOTABLE';
    this.#root = tag;
    const declaration =
      this.#saxes.xmlDecl.version === undefined ? '' : `<?xml version="${this.#saxes.xmlDecl.version}"?>`;
    this.#head = declaration + this.#head + this.#feed.page.bytes.toString('utf8', this.#itemStart, this.#feed.offset);
    if (tag.local !== 'VOEvent' && !this.isItem(tag.local)) return void (this.schema = this.#doctypeSchema);
    this.#itemDepth = 0;
    // The item is the whole document, with what comes before and after the element.
    this.#itemStart = 0;
    this.#isItemStarted = true;
  }

  #onClose(tag: SaxesTagNS): void {
    this.#feed.requireEndTag(tag);
    if (this.#isInItem) this.#item.close(tag);
    this.#open.pop();
    if (this.#open.length === 1 && this.#itemDepth === 1)
      this.#endItem(this.#feed.page, this.#itemStart, this.#feed.offset);
  }

  #endItem(page: InputPage, start: number, end: number): void {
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
    else if (!BLANK.test(text))
      this.#feed.fail(`the text ${JSON.stringify(text.trim().slice(0, 40))} is outside any item.`);
  }

  #refuseItem(reason: string): never {
    return this.#feed.page.fail(this.#itemStart, `the item that starts here ${reason}.`);
  }
}
