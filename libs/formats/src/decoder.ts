import type { Batch, Field } from '#batch';
import { CsvParser } from './csv/csv-parser.js';
import { EcsvParser } from './ecsv/ecsv-parser.js';
import { FitsParser } from './fits/fits-parser.js';
import { InputError } from './input-error.js';
import { JsonParser } from './json/json-parser.js';
import { INPUT_LIMITS, ITEM_TOO_LARGE, MEGABYTE } from './limits.js';
import { Page, type PageStart } from './page.js';
import type { Parser } from './parser.js';
import { inGroups, type Part } from './part.js';
import type { InputFormat, ReadOptions } from './read-options.js';
import { SchemaCheck } from './schema-check.js';
import { settledLength, textLength } from './text-bytes.js';
import { VotableParser } from './votable/votable-parser.js';
import { createXmlParser } from './xml/create-xml-parser.js';

const BYTE_ORDER_MARK = Buffer.from('\ufeff');
/** An unfinished item is parsed again with each chunk. Once that has cost this much, it has to grow by half first. */
const REPARSED_BYTES_MAX = 32 * MEGABYTE;

/** Avro has a reader of its own, which can wait for a schema. */
type PagedFormat = Exclude<InputFormat, 'avro'>;

const PARSERS: Record<PagedFormat, (options: ReadOptions, itemName?: string) => Parser> = {
  xml: createXmlParser,
  votable: (options) => new VotableParser(options),
  ecsv: () => new EcsvParser(),
  json: () => new JsonParser('json'),
  ndjson: () => new JsonParser('ndjson'),
  csv: (options) => new CsvParser(options),
  fits: (options) => new FitsParser(options),
};

function* documentsOf(
  page: Page,
  parser: Parser,
  rows: readonly number[],
  itemsMax?: number,
): ReturnType<Part['documents']> {
  const items = rows.map((row) => page.item(row));
  for (const group of inGroups(items, (item) => parser.sizeOf?.(item) ?? item.length, itemsMax))
    yield { ...parser.frame(group), count: group.length };
}

function withPackets(page: Page, parser: Parser): Batch {
  const [batch, extension] = [page.toBatch(), parser.packetExtension];
  if (!extension) return batch;
  return batch.readFrom({
    get: (row) => ({ bytes: page.item(row), extension }),
    document: (rows) => parser.frame(rows.map((row) => page.item(row))),
  });
}

/** Turns an input's chunks into batches. Where the chunks are cut changes neither the items nor the errors. */
export class Decoder {
  readonly #parser: Parser;
  readonly #isText: boolean;
  #start: PageStart;
  #chunks: Buffer[] = [];
  #size = 0;
  #awaited = BYTE_ORDER_MARK.length;
  #reparsed = 0;
  #isFirstPage = true;
  #check: SchemaCheck | undefined;

  /** Waits for `pageBytes` before it parses, which makes for fewer and larger batches. An XML root that is named `itemName` is one item. */
  constructor(
    source: string,
    options: ReadOptions & { readonly format: PagedFormat },
    private readonly pageBytes = 0,
    private readonly schema?: readonly Field[],
    itemName?: string,
  ) {
    this.#parser = PARSERS[options.format](options, itemName);
    this.#isText = options.format !== 'fits';
    this.#start = { source, line: 1, column: 1 };
  }

  /** Yields the items before a fault, and then throws an InputError. */
  *push(chunk: Buffer, isLast = false): Generator<Part> {
    this.#chunks.push(chunk);
    this.#size += chunk.length;
    if (!isLast && this.#size < Math.max(this.#awaited, this.pageBytes)) return;
    const page = this.#nextPage(isLast);
    try {
      this.#keepRest(page, this.#parse(page));
    } finally {
      yield* this.#allowedPart(page);
    }
  }

  *#allowedPart(page: Page): Generator<Part> {
    const parser = this.#parser;
    const schema = this.schema ?? parser.schema;
    const found = withPackets(page, parser);
    const refusal = schema && (this.#check ??= new SchemaCheck(schema)).findRefusal(found);
    const batch = found.slice(0, refusal?.row);
    yield {
      batch,
      schema,
      notes: page.notes,
      documents: ({ rows = [...batch.bases.keys()], itemsMax } = {}) => documentsOf(page, parser, rows, itemsMax),
    };
    if (refusal) throw refusal.error;
  }

  #nextPage(isLast: boolean): Page {
    if (this.#isFirstPage && Buffer.concat(this.#chunks, BYTE_ORDER_MARK.length).equals(BYTE_ORDER_MARK)) {
      this.#chunks = [Buffer.concat(this.#chunks).subarray(BYTE_ORDER_MARK.length)];
    }
    this.#isFirstPage = false;
    return new Page(this.#chunks, this.#start, isLast);
  }

  #parse(page: Page): number {
    if (!this.#isText) return this.#parser.parse(page);
    if (!page.isLast) page.end = settledLength(page.bytes);
    const textEnd = textLength(page.bytes.subarray(0, page.end));
    if (textEnd === page.end) return this.#parser.parse(page);
    page.end = textEnd;
    page.isLast = false;
    this.#parser.parse(page);
    const found = page.bytes[textEnd] === 0 ? 'a NUL byte, ' : '';
    return page.fail(textEnd, `this is ${found}not UTF-8 text. Save the file with the encoding UTF-8.`);
  }

  #keepRest(page: Page, done: number): void {
    this.#chunks = [page.bytes.subarray(done)];
    this.#size = page.bytes.length - done;
    this.#reparsed = this.#size + (done > 0 ? 0 : this.#reparsed);
    this.#awaited = this.#reparsed > REPARSED_BYTES_MAX ? Math.min(this.#size * 1.5, INPUT_LIMITS.itemBytes) : 0;
    if (this.#isText && !page.isLast) this.#start = page.placeOf(done);
    if (this.#size > INPUT_LIMITS.itemBytes) throw new InputError(ITEM_TOO_LARGE, this.#start);
  }
}
