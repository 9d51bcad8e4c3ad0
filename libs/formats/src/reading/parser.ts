import type { Field, OriginalPacket } from '#batch';
import type { DateOptions } from './date-order.js';
import type { Page } from './page.js';
import type { ReadOptions } from './read-options.js';

/** Items in their original format, with all that it takes to read them again. */
export interface Document {
  readonly options: ReadOptions;
  readonly bytes: Buffer;
  /** If it has them, its bytes are put together from these each time they are asked for. */
  readonly pieces?: readonly Buffer[];
}

/** Reads one input of one format, page by page. */
export interface Parser {
  /** What the input itself declares about its items, once that has been read. */
  readonly schema?: readonly Field[];
  /** What a table's first rows say about its dates. It is known as soon as the schema is. */
  readonly dates?: DateOptions;
  /** Set if each item is a file of this kind as it stands. */
  readonly packetExtension?: OriginalPacket['extension'];
  /**
   * Adds the page's whole items to it, and returns how many bytes are done with; the rest starts the next page.
   * On the last page, whatever is incomplete is an error.
   */
  parse(page: Page): number;
  /** A document of these items, which are stretches of a page. */
  frame(items: readonly Buffer[]): Document;
  /** What an item adds to a document, if that is more than its own stretch. */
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
