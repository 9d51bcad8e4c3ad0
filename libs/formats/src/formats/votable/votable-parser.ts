import { SaxesParser, type SaxesTagPlain } from 'saxes';
import type { Field } from '#batch';
import { INPUT_LIMITS, ITEM_SIZE } from '../../limits.js';
import { InputError } from '../../reading/input-error.js';
import type { InputPage } from '../../reading/page.js';
import type { Document, Parser } from '../../reading/parser.js';
import type { ReadOptions } from '../../reading/read-options.js';
import { schemaOfColumns } from '../../table/table-column.js';
import { reasonOf, SaxesFeed } from '../xml/saxes-feed.js';
import { ServiceMessages } from './service-messages.js';
import { TableData } from './table-data.js';
import type { VotableField } from './votable-field.js';
import { VotableError } from './votable-markup.js';
import { VotableOutline } from './votable-outline.js';
import { systemElements } from './votable-systems.js';

const TAG_END = 0x3e;
const NAMESPACE = 'http://www.ivoa.net/xml/VOTable/v1.3';

/** Reads one table of a VOTable: the one that the options name, or else the first with data. A row is an item. */
export class VotableParser implements Parser {
  schema: readonly Field[] | undefined;
  readonly #saxes = new SaxesParser({ xmlns: false, position: false, defaultXMLVersion: '1.0', forceXMLVersion: true });
  readonly #feed = new SaxesFeed(this.#saxes);
  readonly #outline: VotableOutline;
  readonly #messages = new ServiceMessages();
  /** The local names of the open elements. */
  readonly #open: string[] = [];
  /** For each open GROUP or COOSYS, the ID of the system that its FIELDrefs may stand under. */
  readonly #owners: (string | undefined)[] = [];
  /** The DATA element that is open, and its depth. */
  #data: TableData | undefined;
  #dataDepth = 0;
  #chosen: { readonly data: TableData; readonly fields: readonly VotableField[] } | undefined;
  #isFromAstropy = false;
  #bytesWithoutTag = 0;

  constructor(private readonly options: ReadOptions) {
    this.#outline = new VotableOutline(options.extension);
    const saxes = this.#saxes;
    saxes.on('comment', (text) => (this.#isFromAstropy ||= text.includes('Produced with astropy.io.votable')));
    saxes.on('opentagstart', () => this.#onTagStart());
    saxes.on('opentag', (tag) => this.#onOpen(tag));
    saxes.on('closetag', (tag) => this.#onClose(tag));
    saxes.on('text', (text) => this.#onText(text));
    saxes.on('cdata', (text) => this.#onText(text));
    saxes.on('error', ({ message }) => this.#onError(message));
  }

  parse(page: InputPage): number {
    const feed = this.#feed;
    feed.page = page;
    try {
      while (this.#data?.readAhead(page) ?? true) {
        const end = page.bytes.indexOf(TAG_END, feed.offset) + 1;
        if (end === 0 || end > page.end) break;
        this.#write(end);
      }
      if (page.isLast) this.#finish(page);
    } catch (error) {
      if (error instanceof VotableError) feed.fail(error.message);
      throw error;
    } finally {
      this.#chosen?.data.rows?.finishPage(page);
    }
    const done = this.#data?.rowStart ?? feed.offset;
    if (this.#data?.rowStart !== undefined) this.#data.rowStart = 0;
    feed.offset -= done;
    return done;
  }

  frame(items: readonly Buffer[]): Document {
    const { data, fields = [] } = this.#chosen ?? {};
    const { elements, refs } = systemElements(
      fields.map(({ systems }) => systems),
      { keepsUnknown: true },
    );
    const declarations = fields.map((field, i) => field.toXml(refs[i])).join('');
    const head = `<VOTABLE version="1.3" xmlns="${NAMESPACE}"><RESOURCE>${elements.join('')}<TABLE>${declarations}<DATA>`;
    const parts = [head, data?.rows?.toXml(items) ?? '', '</DATA></TABLE></RESOURCE></VOTABLE>'];
    return { options: { format: 'votable' }, bytes: Buffer.concat(parts.map((part) => Buffer.from(part))) };
  }

  get #rowsRead(): number {
    return this.#chosen?.data.rows?.rowsRead ?? 0;
  }

  #write(end: number): void {
    const { page, offset } = this.#feed;
    // saxes buffers a comment or text until it ends, so its length has to be limited here.
    this.#bytesWithoutTag += end - offset;
    if (this.#bytesWithoutTag > INPUT_LIMITS.itemBytes)
      page.fail(offset, `no element has started for ${ITEM_SIZE}. A comment may be open.`);
    this.#data?.leaveFastPath();
    this.#feed.writeUpTo(end);
  }

  #finish(page: InputPage): void {
    if (this.#open.length > 0) {
      this.#refuseBareAmpersand(page.end);
      page.fail(
        page.end,
        `the input ends before </${this.#open.at(-1)}>, after ${this.#rowsRead} whole rows. It may be cut off.`,
      );
    }
    this.#write(page.end);
    this.#saxes.close();
  }

  #refuseBareAmpersand(end: number): void {
    const start = this.#data?.rowStart;
    if (start !== undefined) this.#feed.refuseBareAmpersand(start, end);
  }

  #onError(message: string): never {
    if (message.includes('entity name')) this.#refuseBareAmpersand(this.#feed.offset);
    throw new VotableError(reasonOf(message));
  }

  #onTagStart(): void {
    this.#bytesWithoutTag = 0;
    if (this.#data && this.#open.at(-1) === 'TABLEDATA') this.#data.rowStart = this.#feed.tagStart;
  }

  #onOpen({ name: qualified, attributes }: SaxesTagPlain): void {
    const prefix = qualified.slice(0, qualified.indexOf(':') + 1);
    const name = qualified.slice(prefix.length);
    const parent = this.#open.at(-1);
    const grandparent = this.#open.at(-2);
    if (this.#open.push(name) > INPUT_LIMITS.nesting)
      throw new VotableError(`the elements nest more than ${INPUT_LIMITS.nesting} levels deep.`);
    if (parent === undefined) {
      if (name !== 'VOTABLE') throw new VotableError(`this is no VOTable: its root is <${qualified}>.`);
      return;
    }
    const isInTable = parent === 'TABLE' && grandparent === 'RESOURCE';
    if (name === 'INFO') this.#messages.open(attributes);
    if (name === 'GROUP' || name === 'COOSYS') this.#owners.push(name === 'GROUP' ? attributes.ref : attributes.ID);
    if (this.#data) this.#data.open(parent, name, prefix, attributes);
    else if (name === 'TABLE' && parent === 'RESOURCE') this.#outline.addTable(attributes);
    else if (name === 'FIELD' && isInTable) this.#outline.addField(attributes);
    else if (name === 'VALUES') this.#outline.addValues(attributes, parent === 'FIELD' && grandparent === 'TABLE');
    else if (name === 'COOSYS' || name === 'TIMESYS') this.#outline.addSystem(name, attributes);
    else if (name === 'FIELDref') this.#outline.addMember(attributes, this.#owners.flatMap((id) => id ?? []).reverse());
    else if (name === 'DATA' && isInTable) this.#openData();
    else if (['TABLE', 'DATA', 'TABLEDATA', 'TR', 'BINARY', 'BINARY2'].includes(name))
      throw new VotableError(`a ${parent} can't contain <${name}>.`);
  }

  #openData(): void {
    const fields = this.#outline.startData();
    this.#data = new TableData(this.#feed, fields, this.#isFromAstropy);
    this.#dataDepth = this.#open.length;
    if (!fields) return;
    this.#chosen = { data: this.#data, fields };
    this.schema = schemaOfColumns(fields.map(({ column }) => column));
  }

  #onText(text: string): void {
    this.#messages.text(text);
    this.#data?.text(this.#open[this.#open.length - 1], text);
  }

  #onClose(tag: SaxesTagPlain): void {
    this.#feed.requireEndTag(tag);
    if (this.#open.length === this.#dataDepth) this.#data = undefined;
    const name = this.#open.pop() as string;
    if (name === 'GROUP' || name === 'COOSYS') this.#owners.pop();
    this.#data?.close(name);
    const warning = name === 'INFO' ? this.#messages.close() : undefined;
    if (warning) this.#feed.page.note(this.#feed.offset, warning);
    if (this.#open.length === 0) this.#endDocument(this.#feed.page);
  }

  #endDocument({ start: { source }, notes }: InputPage): void {
    const { complaint } = this.#messages;
    if (complaint && this.#rowsRead === 0) throw new InputError(complaint, { source });
    try {
      this.schema ??= schemaOfColumns(this.#outline.chooseWithoutData().map(({ column }) => column));
      this.#outline.refuseContinuation();
    } catch (error) {
      throw error instanceof VotableError ? new InputError(error.message, { source }) : error;
    }
    const shortage = complaint?.replace(/\.?$/, '.') ?? this.#outline.describeShortage(this.#rowsRead);
    if (shortage && !this.options.incomplete)
      throw new InputError(
        `${shortage} Rows may be missing. To read those that are there, give the option incomplete=accept.`,
        { source },
      );
    for (const warning of this.#outline.warnings(this.#rowsRead)) notes.push(`${source}: ${warning}`);
  }
}
