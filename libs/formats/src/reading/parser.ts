import type { Field, OriginalPacket } from '#batch';
import type { InputPage } from './page.js';
import type { DateOptions, ReadOptions } from './read-options.js';

/** Items in their original format, with all that it takes to read them again. */
export interface Document {
  readonly options: ReadOptions;
  readonly bytes: Buffer;
  /** The bytes in pieces. If they are present, `bytes` joins them anew each time that it is read. */
  readonly pieces?: readonly Buffer[];
}

/** Reads one input of one format, page by page. */
export interface Parser {
  /** The schema that the input itself declares, once that has been read. */
  readonly schema?: readonly Field[];
  /** The order of dates that a table's first rows show. It is known as soon as the schema is. */
  readonly dates?: DateOptions;
  /** The file extension of the items, if each of them is a whole file as it stands. */
  readonly packetExtension?: OriginalPacket['extension'];
  /**
   * Adds the page's whole items to it, and returns how many bytes it has consumed. The rest starts the next page. On
   * the last page, anything incomplete is an error.
   */
  parse(page: InputPage): number;
  /** Builds a document of these items, which are byte ranges of a page. */
  frame(items: readonly Buffer[]): Document;
  /** Returns how many bytes an item adds to a document, if that is more than its own length. */
  sizeOf?(item: Buffer): number;
}

export function joinItems(head: Buffer | string, items: readonly Buffer[], separator: string, tail: string): Buffer {
  const between = Buffer.from(separator);
  const parts: Buffer[] = [Buffer.from(head)];
  for (const item of items) {
    if (parts.length > 1) parts.push(between);
    parts.push(item);
  }
  return Buffer.concat([...parts, Buffer.from(tail)]);
}
