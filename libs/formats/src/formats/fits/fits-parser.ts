import type { Field } from '#batch';
import { suggest } from '#common';
import { InputError } from '../../reading/input-error.js';
import type { InputPage } from '../../reading/page.js';
import type { Document, Parser } from '../../reading/parser.js';
import type { ReadOptions } from '../../reading/read-options.js';
import { AsciiTable } from './ascii-table.js';
import { ColfitsTable, isColfits } from './colfits-table.js';
import { ContinuationCheck } from './continuation-check.js';
import { FitsError, FitsHeader, paddedToBlocks } from './fits-header.js';
import { metadataBytesOf, systemsOfMetadata } from './fits-plus.js';
import { withColumnSystems } from './fits-systems.js';
import { FitsTable } from './fits-table.js';
import { FitsText } from './fits-text.js';

/** Says what an extension holds, if that is not a plain table. */
function otherContent(header: FitsHeader): string | undefined {
  if (header.text('ZIMAGE') === 'T' || header.text('ZTABLE') === 'T') return 'tile-compressed data';
  return ['BINTABLE', 'A3DTABLE', 'TABLE'].includes(header.text('XTENSION') ?? '') ? undefined : 'an image';
}

/** Reads one table of a FITS file: the extension that the options name, or else the first table. */
export class FitsParser implements Parser {
  schema: readonly Field[] | undefined;
  #table: FitsTable | AsciiTable | undefined;
  /** The headers of the HDUs that were skipped. */
  readonly #passed: FitsHeader[] = [];
  #metadata: Buffer = Buffer.alloc(0);
  #bytesToSkip = 0;
  #later: ContinuationCheck | undefined;

  constructor(private readonly options: ReadOptions) {}

  parse(page: InputPage): number {
    const { source } = page.start;
    try {
      const start = this.#table ? 0 : this.#findTable(page);
      const table = this.#table;
      if (!table) return page.isLast ? this.#failWithoutTable(page, start) : start;
      const done = table.rowsRead < table.rowCount ? table.read(page, start, source) : start;
      this.#later?.pass(done - start);
      if (table.rowsRead === table.rowCount)
        return this.#later ? done + this.#later.check(page.bytes.subarray(done)) : page.end;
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
    const { encoding } = this.options;
    return {
      options: { format: 'fits', ...(encoding && { encoding }) },
      bytes: (this.#table as FitsTable | AsciiTable).frame(items),
    };
  }

  sizeOf(row: Buffer): number {
    return row.length + (this.#table instanceof FitsTable ? this.#table.heapBytesOf(row) : 0);
  }

  /** Returns where the table's rows start, or how far the search has come. */
  #findTable({ bytes, end }: InputPage): number {
    for (let at = 0; ;) {
      const skipped = Math.min(this.#bytesToSkip, end - at);
      this.#bytesToSkip -= skipped;
      at += skipped;
      const keyword = this.#passed.length === 0 ? 'SIMPLE  =' : 'XTENSION=';
      if (!keyword.startsWith(bytes.toString('latin1', at, at + keyword.length)))
        throw new FitsError(`this is no FITS header, which would start with "${keyword}".`);
      const header = FitsHeader.read(bytes.subarray(at));
      if (!header || at + header.size > end) return at;
      const metadataBytes = this.#passed.length === 0 ? metadataBytesOf(header) : 0;
      if (at + header.size + metadataBytes > end) return at;
      at += header.size;
      if (metadataBytes > 0) this.#metadata = Buffer.from(bytes.subarray(at, at + metadataBytes));
      if (this.#isWanted(header)) {
        this.#table = this.#open(header);
        this.schema = this.#table.schema;
        if (this.options.extension === undefined && !this.options.framed)
          this.#later = new ContinuationCheck(header, this.#passed.length);
        return at;
      }
      this.#bytesToSkip = paddedToBlocks(header.dataBytes);
      this.#passed.push(header);
    }
  }

  #open(declared: FitsHeader): FitsTable | AsciiTable {
    const [primary = declared] = this.#passed;
    const header = withColumnSystems(declared, primary, systemsOfMetadata(this.#metadata, this.#passed.length));
    const text = new FitsText(this.options);
    if (header.text('XTENSION') === 'TABLE') return new AsciiTable(header, text);
    return isColfits(header, primary) ? new ColfitsTable(header, text) : new FitsTable(header, text);
  }

  #isWanted(header: FitsHeader): boolean {
    const wanted = this.options.extension?.toUpperCase();
    const other = otherContent(header);
    const isChosen =
      wanted === undefined
        ? other === undefined
        : [String(this.#passed.length), header.text('EXTNAME')?.toUpperCase()].includes(wanted);
    if (isChosen && other)
      throw new FitsError(`this is ${other}; StarGlobe reads tables. Choose one as in events.fits[EVENTS].`);
    return isChosen;
  }

  #failWithoutTable(page: InputPage, at: number): never {
    if (at < page.end || this.#bytesToSkip > 0 || this.#passed.length === 0)
      throw new FitsError('the input ends before a table starts. It is cut off.');
    const { extension } = this.options;
    const names = this.#passed.slice(1).map((header, index) => header.text('EXTNAME') ?? String(index + 1));
    const reason =
      extension === undefined
        ? "the file has no table. Images aren't read."
        : `the file has no extension "${extension}".${suggest(extension, names)}`;
    throw new InputError(reason, { source: page.start.source });
  }
}
