import { FitsError, FitsHeader, paddedToBlocks } from './fits-header.js';

const KEYWORD_BYTES = 9;

/**
 * Checks the extensions after a table that was read only because it is the first. A later table with the same columns
 * has more rows of the same kind, as in SExtractor's catalogue of a mosaic, and skipping it would lose them.
 */
export class ContinuationCheck {
  readonly #columns: string;
  #number: number;
  #bytesToSkip: number;

  /** `number` is the extension number of the table that is read. */
  constructor(header: FitsHeader, number: number) {
    this.#columns = JSON.stringify(header.columnNames);
    this.#number = number;
    this.#bytesToSkip = paddedToBlocks(header.dataBytes);
  }

  /** Notes that this many of the table's own bytes have been read. */
  pass(bytes: number): void {
    this.#bytesToSkip -= bytes;
  }

  /** Returns how many of the bytes it has consumed. Throws a FitsError at a table that continues the first. */
  check(bytes: Buffer): number {
    for (let at = 0; ;) {
      const skipped = Math.min(this.#bytesToSkip, bytes.length - at);
      this.#bytesToSkip -= skipped;
      at += skipped;
      if (at + KEYWORD_BYTES > bytes.length) return at;
      const keyword = bytes.toString('latin1', at, at + KEYWORD_BYTES);
      if (keyword === 'SIMPLE  =')
        throw new FitsError('another FITS file follows this one. Give them as separate files.');
      if (keyword !== 'XTENSION=') {
        // The standard allows other records after the last unit.
        this.#bytesToSkip = Infinity;
        continue;
      }
      const header = FitsHeader.read(bytes.subarray(at));
      if (!header) return at;
      this.#number++;
      if (header.count('NAXIS2', 0) > 0 && JSON.stringify(header.columnNames) === this.#columns)
        throw new FitsError(
          `extension ${this.#number} has the same columns, and only one can be read. Choose it with the option extension, as in [extension=${this.#number}].`,
        );
      this.#bytesToSkip = header.size + paddedToBlocks(header.dataBytes);
    }
  }
}
