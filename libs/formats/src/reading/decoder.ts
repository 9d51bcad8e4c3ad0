import type { Batch } from '#batch';
import { INPUT_LIMITS, ITEM_TOO_LARGE, MEGABYTE } from '../limits.js';
import { BYTE_ORDER_MARK, CHARACTER_BYTES_MAX, skipByteOrderMark, textLength } from '../text/utf8.js';
import { withDateOrder } from './date-order.js';
import { InputError } from './input-error.js';
import { InputPage, type PageStart } from './page.js';
import type { Parser } from './parser.js';
import { inGroups, type ParsedPart } from './part.js';
import type { ReadOptions } from './read-options.js';
import type { FormatReader, ReaderSettings } from './reader.js';
import { SchemaCheck } from './schema-check.js';

/** An unfinished item is parsed again with each chunk. After this many reparsed bytes, it must grow by half first. */
const REPARSED_BYTES_MAX = 32 * MEGABYTE;

/** A shape takes many times the memory of its item, so a page with `count` shapes limits the next to `pageBytes`. */
const MANY_SHAPES = { count: 200, pageBytes: 64 * 1024 };
const RETURN = 0x0d;

function* documentsOf(
  page: InputPage,
  parser: Parser,
  rows: readonly number[],
  itemsMax?: number,
): ReturnType<ParsedPart['documents']> {
  const items = rows.map((row) => page.item(row));
  for (const group of inGroups(items, (item) => parser.sizeOf?.(item) ?? item.length, itemsMax))
    yield { ...parser.frame(group), count: group.length };
}

function withPackets(page: InputPage, parser: Parser): Batch {
  const batch = page.toBatch();
  const extension = parser.packetExtension;
  if (!extension) return batch;
  return batch.readFrom({
    get: (row) => ({ bytes: page.item(row), extension }),
    document: (rows) => parser.frame(rows.map((row) => page.item(row))),
  });
}

/** Turns an input's chunks into batches. Where the chunks are cut changes neither the items nor the errors. */
class PageDecoder {
  #start: PageStart;
  #chunks: Buffer[] = [];
  #size = 0;
  #awaited = BYTE_ORDER_MARK.length;
  #reparsed = 0;
  #isFirstPage = true;
  #hasManyShapes = false;
  #check: SchemaCheck | undefined;

  constructor(
    private readonly parser: Parser,
    private readonly isText: boolean,
    private readonly settings: ReaderSettings,
  ) {
    this.#start = { source: settings.source, line: 1, column: 1 };
  }

  /** Like `push`, but cuts the chunk into small pages while the input has many shapes. */
  *feed(chunk: Buffer): Generator<ParsedPart> {
    let rest = chunk;
    for (; this.#hasManyShapes && rest.length > MANY_SHAPES.pageBytes; rest = rest.subarray(MANY_SHAPES.pageBytes))
      yield* this.push(rest.subarray(0, MANY_SHAPES.pageBytes));
    yield* this.push(rest);
  }

  /** Parses a page once there are enough bytes. At a fault, it yields the items before it and throws an InputError. */
  *push(chunk: Buffer, isLast = false): Generator<ParsedPart> {
    this.#chunks.push(chunk);
    this.#size += chunk.length;
    if (!isLast && this.#size < Math.max(this.#awaited, this.settings.pageBytes ?? 0)) return;
    const page = this.#nextPage(isLast);
    try {
      this.#keepRest(page, this.#parse(page));
    } finally {
      yield* this.#allowedPart(page);
    }
  }

  *#allowedPart(page: InputPage): Generator<ParsedPart> {
    const { parser } = this;
    const schema = this.settings.schema ?? parser.schema;
    const found = withPackets(page, parser);
    // A short page, such as the end of a chunk, resets the flag only if its own items share their shapes.
    if (found.shapes.length >= MANY_SHAPES.count) this.#hasManyShapes = true;
    else if (2 * found.shapes.length < found.length) this.#hasManyShapes = false;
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

  #nextPage(isLast: boolean): InputPage {
    if (this.#isFirstPage) {
      const start = skipByteOrderMark(Buffer.concat(this.#chunks, BYTE_ORDER_MARK.length));
      if (start > 0) this.#chunks = [Buffer.concat(this.#chunks).subarray(start)];
    }
    this.#isFirstPage = false;
    return new InputPage(this.#chunks, this.#start, isLast);
  }

  #parse(page: InputPage): number {
    if (!this.isText) return this.parser.parse(page);
    const textEnd = textLength(page.bytes);
    // The next chunk may complete a last character or a CR LF, so those wait for it.
    page.end = !page.isLast && page.bytes.at(-1) === RETURN ? Math.min(textEnd, page.end - 1) : textEnd;
    if (page.bytes.length - textEnd < (page.isLast ? 1 : CHARACTER_BYTES_MAX)) return this.parser.parse(page);
    page.isLast = false;
    this.parser.parse(page);
    const encoding = this.settings.options?.encoding;
    if (encoding) page.fail(textEnd, `this is not ${encoding} text. Give the right one with the option encoding.`);
    const found = page.bytes[textEnd] === 0 ? 'a NUL byte, ' : '';
    return page.fail(
      textEnd,
      `this is ${found}not UTF-8 text. Save the file as UTF-8, or give the option encoding, as in encoding=windows-1252 or encoding=utf-16.`,
    );
  }

  #keepRest(page: InputPage, done: number): void {
    this.#chunks = [page.bytes.subarray(done)];
    this.#size = page.bytes.length - done;
    this.#reparsed = this.#size + (done > 0 ? 0 : this.#reparsed);
    this.#awaited = this.#reparsed > REPARSED_BYTES_MAX ? Math.min(this.#size * 1.5, INPUT_LIMITS.itemBytes) : 0;
    if (this.isText && !page.isLast) this.#start = page.placeOf(done);
    if (this.#size > INPUT_LIMITS.itemBytes) throw new InputError(ITEM_TOO_LARGE, this.#start);
  }
}

/** Makes a reader from a parser, for any format that never has to wait for anything but more bytes. */
export function pagedReader(
  createParser: (options: ReadOptions, itemName?: string) => Parser,
  content: 'text' | 'binary' = 'text',
): FormatReader {
  const decoderFor = (settings: ReaderSettings): PageDecoder => {
    const { options = {}, itemName } = settings;
    return new PageDecoder(withDateOrder(createParser(options, itemName), options), content === 'text', settings);
  };
  return {
    async *read(chunks, settings) {
      const decoder = decoderFor(settings);
      for await (const chunk of chunks) yield* decoder.feed(chunk);
      yield* decoder.push(Buffer.alloc(0), true);
    },
    decode({ options, bytes }, source) {
      // `framed` is set here because the first release stored its documents without that option.
      const [part] = [...decoderFor({ source, options: { ...options, framed: 'yes' } }).push(bytes, true)];
      return part.batch;
    },
  };
}
