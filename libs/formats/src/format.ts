import type { Batch, Field } from '#batch';
import type { ResultLayout } from '#plan';
import type { SchemaSource } from './avro/schema-source.js';
import type { Document } from './reading/parser.js';
import type { Part } from './reading/part.js';
import type { ReadOptions } from './reading/read-options.js';
import type { FieldChoice, Wanted } from './reading/wanted.js';
import type { Writer, WriterOptions } from './writing/writer.js';

export interface ReaderSettings {
  /** A file's name, or what else an error should call the input. */
  readonly source: string;
  readonly options?: ReadOptions;
  /** Items that it rules out are an error. */
  readonly schema?: readonly Field[];
  /** An XML root of this name is one item. */
  readonly itemName?: string;
  /** Finds the schemas of Confluent-framed Avro. */
  readonly schemas?: SchemaSource;
  /** Batches may lack the other fields. */
  readonly wanted?: Wanted;
  /** Nobody will ask for packets or documents unless everything is wanted, so the other fields' bytes needn't be kept. */
  readonly dropsPackets?: boolean;
  /** Gathers this many bytes for a batch, unless the input ends first. */
  readonly pageBytes?: number;
}

export interface Reader {
  /** Throws an InputError after yielding the items before the fault. */
  read(chunks: AsyncIterable<Buffer>, settings: ReaderSettings): AsyncIterable<Part>;
  /** The items of a document that one of its Parts gave. */
  decode(document: Document, source: string, choice?: FieldChoice): Batch;
}

export interface Reading {
  readonly reader: Reader;
  readonly extensions: readonly string[];
  /** Those that a request may have beside the format's own. */
  readonly otherMediaTypes?: readonly string[];
  /** First bytes that no other format has, and that outweigh the extension. */
  readonly signature?: string;
  /** A wider format, which may be given for an input with that signature. */
  readonly passesFor?: string;
  /** First bytes that suggest the format, where the extension says nothing. */
  readonly opening?: RegExp;
  /** It is not text, so it is never turned into UTF-8 as a whole. */
  readonly isBinary?: boolean;
  /** An input can be cut off in the middle of an item, and still look whole. */
  readonly isPlainTable?: boolean;
}

export interface Writing {
  create(layout: ResultLayout, options: WriterOptions): Writer;
  /** That of a download, if it is not the format's name. */
  readonly extension?: string;
  readonly isBinary?: boolean;
  /** Its header gives the columns' types, so unless its writer is live, it holds back all results until it is closed. */
  readonly isTyped?: boolean;
  /** Its header counts the results, so its writer is never live. */
  readonly needsCount?: boolean;
}

export interface Format {
  /** What messages call it. */
  readonly title: string;
  readonly mediaType: string;
  readonly reading?: Reading;
  readonly writing?: Writing;
}
