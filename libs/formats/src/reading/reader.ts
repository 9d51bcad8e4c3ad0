import type { Batch, Field } from '#batch';
import type { Document } from './parser.js';
import type { ParsedPart } from './part.js';
import type { ReadOptions } from './read-options.js';
import type { FieldChoice, Wanted } from './wanted.js';

export interface ReaderSettings {
  /** The name that errors give the input, such as its file name. */
  readonly source: string;
  readonly options?: ReadOptions;
  /** An item with a name that this schema doesn't allow is an error. */
  readonly schema?: readonly Field[];
  /** An XML root with this name is itself one item. */
  readonly itemName?: string;
  /** The fields that are in use. Batches may lack the others. */
  readonly wanted?: Wanted;
  /** Promises that packets and documents are asked for only if all fields are wanted, so unwanted bytes can go. */
  readonly dropsPackets?: boolean;
  /** The reader gathers this many bytes for a batch, unless the input ends first. */
  readonly pageBytes?: number;
}

export interface FormatReader {
  /** Parses an input. At a fault, it yields the items before the fault and then throws an InputError. */
  read(chunks: AsyncIterable<Buffer>, settings: ReaderSettings): AsyncIterable<ParsedPart>;
  /** Parses a document that came from one of this reader's parts. */
  decode(document: Document, source: string, choice?: FieldChoice): Batch;
}
