import { FitsError } from './fits-header.js';

const TRUE = 0x54;
const FALSE = 0x46;

/**
 * Rewrites a column of truth values in place as T and F, so that each row can be read alone. The standard has 0 for a
 * missing value, but some writers use the bytes 1 and 0, so a 0 is false in a column that has a 1.
 */
export class LogicalColumn {
  #isNumeric = false;
  #hasMissing = false;

  constructor(private readonly name: string) {}

  /** Looks at a cell of the first rows, before any is rewritten. */
  preview(bytes: Buffer, start: number, end: number): void {
    for (let at = start; at < end; at++) this.#isNumeric ||= bytes[at] === 1;
  }

  respell(bytes: Buffer, start: number, end: number): void {
    for (let at = start; at < end; at++) {
      if (bytes[at] > 1) continue;
      if (bytes[at] === 1 && !this.#isNumeric && this.#hasMissing)
        throw new FitsError(
          `the logical column "${this.name}" has the byte 1, so its earlier zeros meant false, but they were read as missing. Write the table again with T and F.`,
        );
      this.#isNumeric ||= bytes[at] === 1;
      if (this.#isNumeric) bytes[at] = bytes[at] === 1 ? TRUE : FALSE;
      else this.#hasMissing = true;
    }
  }
}
