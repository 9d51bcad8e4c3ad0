import { INPUT_LIMITS, ITEM_SIZE } from '../../limits.js';
import type { InputPage } from '../../reading/page.js';
import { FitsColumn, readDimensions } from './fits-column.js';
import { FitsError, textCards, valueCards, type FitsHeader } from './fits-header.js';
import { FitsTable } from './fits-table.js';
import type { FitsText } from './fits-text.js';

/** STIL marks its column-oriented files in the primary header, or only by naming the class that wrote the table. */
export function isColfits(header: FitsHeader, primary: FitsHeader): boolean {
  const isMarked = primary.text('COLFITS') === 'T' || header.text('STILCLAS')?.includes('ColFits') === true;
  return isMarked && header.text('XTENSION') === 'BINTABLE' && header.count('NAXIS2') === 1;
}

/**
 * Reads a column-oriented table, or "colfits". It has one row, in which each cell has all the values of its column. No
 * row is whole before the file is, so the table is held in memory and transposed.
 */
export class ColfitsTable extends FitsTable {
  readonly #bytes: number;
  /** The bytes that each column has in a row. */
  readonly #widths: readonly number[];

  constructor(header: FitsHeader, text: FitsText) {
    const bytes = header.count('NAXIS1');
    const widths: number[] = [];
    if (bytes > INPUT_LIMITS.itemBytes)
      throw new FitsError(
        `a column-oriented table (colfits) can take at most ${ITEM_SIZE}. Save it as plain FITS, as with "stilts tcopy ofmt=fits".`,
      );
    const rowCount = readDimensions(header, 1)?.at(-1) ?? 0;
    const cards: string[] = [];
    for (let number = 1; number <= header.count('TFIELDS'); number++) {
      const column = new FitsColumn(header, number, 0, text);
      const dimensions = readDimensions(header, number) ?? [];
      const count = dimensions.pop();
      const elements = dimensions.reduce((product, length) => product * length, 1);
      if (count !== rowCount || column.descriptorBytes || column.bytesOf(elements) * rowCount !== column.width)
        throw new FitsError(`the table is column-oriented (colfits), but column ${number} has no ${rowCount} values.`);
      widths.push(column.bytesOf(elements));
      cards.push(
        ...textCards(`TFORM${number}`, `${elements}${column.code}`),
        ...textCards(`TDIM${number}`, `(${dimensions.join(',') || 1})`),
      );
    }
    const rowBytes = widths.reduce((sum, width) => sum + width, 0);
    if (rowBytes * rowCount !== bytes)
      throw new FitsError(`the columns take ${rowBytes * rowCount} bytes, but NAXIS1 gives them ${bytes}.`);
    super(header.withCards([...valueCards({ NAXIS1: rowBytes, NAXIS2: rowCount }), ...cards]), text);
    this.#bytes = bytes;
    this.#widths = widths;
  }

  /** Adds all rows to the page once it has the whole table, and returns where that ends. */
  override read(page: InputPage, start: number, source: string): number {
    if (start + this.#bytes > page.end) return start;
    const { rowCount } = this;
    const rows = Buffer.allocUnsafe(this.#bytes);
    const rowBytes = this.#bytes / rowCount;
    let from = start;
    let offset = 0;
    for (const width of this.#widths) {
      for (let row = 0; row < rowCount; row++)
        for (let byte = 0; byte < width; byte++) rows[row * rowBytes + offset + byte] = page.bytes[from++];
      offset += width;
    }
    page.decoded = rows;
    super.read(page, 0, source);
    return from;
  }
}
