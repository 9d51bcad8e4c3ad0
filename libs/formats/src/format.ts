import type { Batch, Field } from '#batch';
import type { ResultLayout } from '#plan';
import type { SchemaSource } from './avro/schema-source.js';
import type { Document } from './reading/parser.js';
import type { Part } from './reading/part.js';
import type { ReadOptions } from './reading/read-options.js';
import type { FieldChoice, Wanted } from './reading/wanted.js';
import type { Writer, WriterOptions } from './writing/writer.js';

export interface ReaderSettings {
  /** The name that errors give the input, such as its file name. */
  readonly source: string;
  readonly options?: ReadOptions;
  /** An item with a name that this schema doesn't allow is an error. */
  readonly schema?: readonly Field[];
  /** An XML root with this name is itself one item. */
  readonly itemName?: string;
  /** Finds the schemas of Confluent-framed Avro. */
  readonly schemas?: SchemaSource;
  /** The fields that are in use. Batches may lack the others. */
  readonly wanted?: Wanted;
  /** Promises that packets and documents are asked for only if all fields are wanted, so unwanted bytes can go. */
  readonly dropsPackets?: boolean;
  /** The reader gathers this many bytes for a batch, unless the input ends first. */
  readonly pageBytes?: number;
}

export interface Reader {
  /** Parses an input. At a fault, it yields the items before the fault and then throws an InputError. */
  read(chunks: AsyncIterable<Buffer>, settings: ReaderSettings): AsyncIterable<Part>;
  /** Parses a document that came from one of this reader's parts. */
  decode(document: Document, source: string, choice?: FieldChoice): Batch;
}

export interface Reading {
  readonly reader: Reader;
  readonly extensions: readonly string[];
  /** The media types that a request may have instead of the format's own. */
  readonly otherMediaTypes?: readonly string[];
  /** First bytes that no other format has. They outweigh the file's extension. */
  readonly signature?: string;
  /** The name of a more general format that a user may give for an input with this signature. */
  readonly passesFor?: string;
  /** First bytes that suggest the format if the file's extension says nothing. */
  readonly opening?: RegExp;
  /** The format is not text, so an input is never converted to UTF-8 as a whole. */
  readonly isBinary?: boolean;
  /** An input in this format can be cut off in the middle of an item, and still look whole. */
  readonly isPlainTable?: boolean;
}

export interface Writing {
  create(layout: ResultLayout, options: WriterOptions): Writer;
  /** The file extension of a download, if that is not the format's name. */
  readonly extension?: string;
  readonly isBinary?: boolean;
  /** The header gives the columns' types, so a writer that is not live holds back all results until it is closed. */
  readonly isTyped?: boolean;
  /** The header counts the results, so the writer is never live. */
  readonly needsCount?: boolean;
}

export interface Format {
  /** The name that messages give the format. */
  readonly title: string;
  readonly mediaType: string;
  readonly reading?: Reading;
  readonly writing?: Writing;
}
