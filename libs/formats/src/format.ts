import type { ResultLayout } from '#plan';
import type { FormatReader } from './reading/reader.js';
import type { FormatWriter, WriterOptions } from './writing/writer.js';

/** How a format is recognized and read. */
export interface ReadSupport {
  readonly reader: FormatReader;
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

/** How results are written in a format. */
export interface WriteSupport {
  create(layout: ResultLayout, options: WriterOptions): FormatWriter;
  /** The file extension of a download, if that is not the format's name. */
  readonly extension?: string;
  readonly isBinary?: boolean;
  /** The header gives the columns' types, so a writer that is not live holds back all results until it is closed. */
  readonly isTyped?: boolean;
  /** The header counts the results, so the writer is never live. */
  readonly needsCount?: boolean;
}

/** An entry in the list of formats. */
export interface Format {
  /** The name that messages give the format. */
  readonly title: string;
  readonly mediaType: string;
  readonly reading?: ReadSupport;
  readonly writing?: WriteSupport;
}
