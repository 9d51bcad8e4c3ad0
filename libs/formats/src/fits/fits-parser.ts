import type { Field } from '#batch';
import { suggest } from '#plan';
import { InputError } from '../input-error.js';
import type { Page } from '../page.js';
import type { Document, Parser } from '../parser.js';
import type { ReadOptions } from '../read-options.js';
import { schemaOfTable } from '../table-schema.js';
import { FitsError, FitsHeader, paddedToBlocks } from './fits-header.js';
import { FitsTable } from './fits-table.js';

/** What an extension holds, if that is not a plain binary table. */
function otherContent(header: FitsHeader): string | undefined {
  if (header.text('ZIMAGE') === 'T' || header.text('ZTABLE') === 'T') return 'tile-compressed data';
  const kind = header.text('XTENSION');
  if (kind === 'BINTABLE' || kind === 'A3DTABLE') return undefined;
  return kind === 'TABLE' ? 'an ASCII table' : 'an image';
}

/** Reads one binary table: the extension that the options name, or else the first. */
export class FitsParser implements Parser {
  schema: readonly Field[] | undefined;
  #table: FitsTable | undefined;
  /** The headers of the units that were passed over. */
  readonly #passed: FitsHeader[] = [];
  #bytesToSkip = 0;

  constructor(private readonly options: ReadOptions) {}

  parse(page: Page): number {
    const { source } = page.start;
    try {
      const start = this.#table ? 0 : this.#findTable(page);
      const table = this.#table;
      if (!table) return page.isLast ? this.#failWithoutTable(page, start) : start;
      const done = table.rowsRead < table.rowCount ? table.read(page, start, source) : start;
      if (table.rowsRead === table.rowCount) return page.end;
      if (page.isLast)
        throw new FitsError(`the input ends after ${table.rowsRead} whole rows of ${table.rowCount}. It is cut off.`);
      return done;
    } catch (error) {
      if (!(error instanceof FitsError)) throw error;
      throw new InputError(error.message, {
        source: this.#passed.length === 0 ? source : `${source}, extension ${this.#passed.length}`,
      });
    }
  }

  frame(items: readonly Buffer[]): Document {
    return { options: { format: 'fits' }, bytes: (this.#table as FitsTable).frame(items) };
  }

  sizeOf(row: Buffer): number {
    return row.length + (this.#table as FitsTable).heapBytesOf(row);
  }

  /** Returns where the table's rows start, or how far the search has come. */
  #findTable({ bytes, end }: Page): number {
    for (let at = 0; ;) {
      const skipped = Math.min(this.#bytesToSkip, end - at);
      this.#bytesToSkip -= skipped;
      at += skipped;
      const keyword = this.#passed.length === 0 ? 'SIMPLE  =' : 'XTENSION=';
      if (!keyword.startsWith(bytes.toString('latin1', at, at + keyword.length)))
        throw new FitsError(`this is no FITS header, which would start with "${keyword}".`);
      const header = FitsHeader.read(bytes.subarray(at));
      if (!header || at + header.size > end) return at;
      at += header.size;
      if (this.#isWanted(header)) {
        this.#table = new FitsTable(header);
        this.schema = schemaOfTable(this.#table.layout.shape);
        return at;
      }
      this.#bytesToSkip = paddedToBlocks(header.dataBytes);
      this.#passed.push(header);
    }
  }

  #isWanted(header: FitsHeader): boolean {
    const wanted = this.options.extension?.toUpperCase();
    const other = otherContent(header);
    // An ASCII table that comes first is the one that the user means, so it is refused rather than passed over.
    const isChosen =
      wanted === undefined
        ? other === undefined || header.text('XTENSION') === 'TABLE'
        : [String(this.#passed.length), header.text('EXTNAME')?.toUpperCase()].includes(wanted);
    if (isChosen && other)
      throw new FitsError(`this is ${other}; StarGlobe reads binary tables. Choose one as in events.fits[EVENTS].`);
    return isChosen;
  }

  #failWithoutTable(page: Page, at: number): never {
    if (at < page.end || this.#bytesToSkip > 0 || this.#passed.length === 0)
      throw new FitsError('the input ends before a table starts. It is cut off.');
    const { extension } = this.options;
    const names = this.#passed.slice(1).map((header, index) => header.text('EXTNAME') ?? String(index + 1));
    const reason =
      extension === undefined
        ? 'the file has no binary table.'
        : `the file has no extension "${extension}".${suggest(extension, names)}`;
    throw new InputError(reason, { source: page.start.source });
  }
}
