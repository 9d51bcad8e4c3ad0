import { isUtf8 } from 'node:buffer';
import type { Batch, Field } from '#batch';
import { CsvParser } from './csv/csv-parser.js';
import { FitsParser } from './fits/fits-parser.js';
import { InputError } from './input-error.js';
import { JsonParser } from './json/json-parser.js';
import { INPUT_LIMITS, MEGABYTE } from './limits.js';
import { Page, type PageStart } from './page.js';
import type { Document, Parser } from './parser.js';
import type { InputFormat, ReadOptions } from './read-options.js';
import { XmlParser } from './xml/xml-parser.js';

const BYTE_ORDER_MARK = Buffer.from('\ufeff');
/** An unfinished item is parsed again with each page. Past this size, it has to grow by a share before that. */
const EAGER_BYTES_MAX = 4 * MEGABYTE;
const DOCUMENT_BYTES = MEGABYTE / 2;

const PARSERS: Record<InputFormat, (options: ReadOptions) => Parser> = {
  xml: () => new XmlParser(),
  json: () => new JsonParser('json'),
  ndjson: () => new JsonParser('ndjson'),
  csv: (options) => new CsvParser(options),
  fits: (options) => new FitsParser(options),
};

/** The items of one page. */
export interface Part {
  readonly batch: Batch;
  readonly schema?: readonly Field[];
  readonly notes: readonly string[];
  /** The same items as documents of a size that suits a log record or a request. */
  documents(itemsMax?: number): Iterable<Document & { readonly count: number }>;
}

function* documentsOf(page: Page, parser: Parser, length: number, itemsMax = Infinity): ReturnType<Part['documents']> {
  for (let row = 0; row < length;) {
    const items: Buffer[] = [];
    for (let size = 0; row < length && items.length < itemsMax && size < DOCUMENT_BYTES; row++) {
      items.push(page.item(row));
      size += items[items.length - 1].length;
    }
    yield { ...parser.frame(items, page), count: items.length };
  }
}

/** The length without a last character that the next chunk may complete. */
function wholeCharacters(bytes: Buffer): number {
  let end = bytes.length;
  while (end > 0 && bytes.length - end < 3 && (bytes[end - 1] & 0xc0) === 0x80) end--;
  return bytes[end - 1] >= 0xc0 ? end - 1 : bytes.length;
}

function firstBadByte(bytes: Buffer): number {
  const repaired = Buffer.from(bytes.toString());
  return Math.max(
    0,
    bytes.findIndex((byte, index) => byte !== repaired[index]),
  );
}

/** Turns an input's chunks into batches. Where the chunks are cut changes neither the items nor the errors. */
export class Decoder {
  readonly #parser: Parser;
  readonly #isText: boolean;
  #start: PageStart;
  #chunks: Buffer[] = [];
  #size = 0;
  #awaited = BYTE_ORDER_MARK.length;
  #isFirstPage = true;

  /** Waits for `pageBytes` before it parses, which makes for fewer and larger batches. */
  constructor(
    source: string,
    options: ReadOptions & { readonly format: InputFormat },
    private readonly pageBytes = 0,
  ) {
    this.#parser = PARSERS[options.format](options);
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
      const [batch, parser] = [page.toBatch(), this.#parser];
      yield {
        batch,
        schema: parser.schema,
        notes: page.notes,
        documents: (itemsMax) => documentsOf(page, parser, batch.length, itemsMax),
      };
    }
  }

  #nextPage(isLast: boolean): Page {
    if (this.#isFirstPage && Buffer.concat(this.#chunks, BYTE_ORDER_MARK.length).equals(BYTE_ORDER_MARK)) {
      this.#chunks = [Buffer.concat(this.#chunks).subarray(BYTE_ORDER_MARK.length)];
    }
    this.#isFirstPage = false;
    return new Page(this.#chunks, this.#start, isLast);
  }

  #parse(page: Page): number {
    if (this.#isText && !page.isLast) page.end = wholeCharacters(page.bytes);
    if (!this.#isText || isUtf8(page.bytes.subarray(0, page.end))) return this.#parser.parse(page);
    const badByte = firstBadByte(page.bytes);
    page.end = wholeCharacters(page.bytes.subarray(0, badByte));
    page.isLast = false;
    this.#parser.parse(page);
    return page.fail(badByte, 'this is not UTF-8 text. Save the file with the encoding UTF-8.');
  }

  #keepRest(page: Page, done: number): void {
    this.#chunks = [page.bytes.subarray(done)];
    this.#size = page.bytes.length - done;
    this.#awaited = this.#size > EAGER_BYTES_MAX ? Math.min(this.#size * 1.5, INPUT_LIMITS.itemBytes) : 0;
    if (this.#isText && !page.isLast) this.#start = page.placeOf(done);
    if (this.#size <= INPUT_LIMITS.itemBytes) return;
    throw new InputError(
      `the item that starts here is larger than the limit of ${INPUT_LIMITS.itemBytes / MEGABYTE} MB, or is never closed.`,
      this.#start,
    );
  }
}

/** The items of a document that a Part gave. */
export function decodeDocument({ options, bytes }: Document, source: string): Batch {
  const { format } = options;
  if (format === undefined) throw new InputError('the document names no format.', { source });
  const [{ batch }] = [...new Decoder(source, { ...options, format }).push(bytes, true)];
  return batch;
}
