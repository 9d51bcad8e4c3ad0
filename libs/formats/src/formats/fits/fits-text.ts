import type { ReadOptions } from '../../reading/read-options.js';
import { decodeUtf8 } from '../../text/utf8.js';
import { FitsError } from './fits-header.js';

/** Decodes a table's strings. The standard allows only ASCII, but files have UTF-8 and older encodings too. */
export class FitsText {
  /** Whether strings have to be checked for UTF-8. Those of a stored document were checked before. */
  readonly needsCheck: boolean;
  readonly decode: typeof decodeUtf8;

  constructor({ encoding, framed }: Pick<ReadOptions, 'encoding' | 'framed'>) {
    const given = new TextDecoder(encoding);
    // UTF-16 is meant for a folder's other files, since a string of FITS ends at a zero byte.
    const decoder = given.encoding.startsWith('utf-') ? undefined : given;
    this.needsCheck = !decoder && !framed;
    this.decode = decoder ? (bytes, start, end) => decoder.decode(bytes.subarray(start, end)) : decodeUtf8;
  }
}

/** Makes the error for a string that is not UTF-8. `row` counts from 0. */
export function notUtf8(column: string, row: number): FitsError {
  return new FitsError(
    `in row ${row + 1}, "${column}" is neither ASCII nor UTF-8. Give the option encoding, as in encoding=latin1.`,
  );
}
