import type { DateOrder } from '#batch';

export const DELIMITERS = { tab: '\t', semicolon: ';', pipe: '|', comma: ',', space: ' ' };

/** A value that stands for a missing one. Text that is a number counts as that number. */
export type Sentinel = number | string;

/** How to read an input; what is absent is worked out from it. Log records store these names. */
export interface ReadOptions {
  /** A name in FORMATS. */
  readonly format?: string;
  readonly delimiter?: keyof typeof DELIMITERS;
  readonly decimal?: 'point' | 'comma';
  /** The mark between a number's thousands. With `none`, a cell that has one is text. */
  readonly thousands?: 'point' | 'comma' | 'space' | 'none';
  /** The number of the line with the columns' names, or `none`. */
  readonly 'header-line'?: string;
  /** The number of the line with the columns' units, or `none`. */
  readonly 'units-line'?: string;
  /** How many lines at the end are no rows. */
  readonly footer?: string;
  /** Whether every line that starts with `#` is a comment, or none is. */
  readonly comment?: 'hash' | 'none';
  /** The input's encoding, as a label that TextDecoder knows. Documents are always UTF-8. */
  readonly encoding?: string;
  readonly dates?: DateOrder;
  /** In a document, the space-separated numbers of the columns whose order of dates the table left open. */
  readonly 'ambiguous-dates'?: string;
  /** Marks a document that a reader has made of a table's rows. Its options are complete, so nothing is guessed. */
  readonly framed?: 'yes';
  /** The name or number of a FITS extension or of a VOTable's table, or a file's name in a CDS ReadMe. */
  readonly extension?: string;
  /** In XML, whether the root is the one item, or each child of it is one. */
  readonly item?: 'root' | 'child';
  /** These two drop the units, or the celestial frames, that the input declares. */
  readonly units?: 'ignore';
  readonly frames?: 'ignore';
  /** Reads a VOTable even though it says that it lacks rows. */
  readonly incomplete?: 'accept';
  readonly missing?: readonly Sentinel[];
}

export type DateOptions = Pick<ReadOptions, 'dates' | 'ambiguous-dates'>;
