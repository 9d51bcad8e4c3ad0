import type { ByteWriter } from './byte-writer.js';
import { newInts } from './int-list.js';
import { parseDouble } from './numbers.js';

/** The values of a batch, still as their format stores them. `base` identifies an item, `cell` a value in it. */
export interface Cells {
  /** Whether numbers are stored in binary, so that reading a number is quicker than reading its text. */
  readonly isBinary?: boolean;
  /** The nearest double; NaN if the cell is missing or no number. */
  number(base: number, cell: number): number;
  text(base: number, cell: number): string;
  /** Appends the text as UTF-8. */
  copy(base: number, cell: number, out: ByteWriter): void;
}

/** Cells that are ranges of UTF-8 bytes. `ranges` has a start and an end for each, and a base indexes it. */
export class TextCells implements Cells {
  constructor(
    private readonly bytes: Buffer,
    private readonly ranges: Int32Array,
    private readonly view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length),
  ) {}

  number(base: number, cell: number): number {
    const at = base + 2 * cell;
    return parseDouble(this.bytes, this.ranges[at], this.ranges[at + 1]);
  }

  /** Picks for each row the cells that its layout lists, without copying text. Fills in the rows' `newBases`. */
  gather(bases: Int32Array, layouts: readonly Int32Array[], newBases: Int32Array): TextCells {
    let size = 0;
    for (const { length } of layouts) size += 2 * length;
    const { ranges } = this;
    const gathered = newInts(size);
    for (let row = 0, to = 0; row < layouts.length; row++) {
      const cells = layouts[row];
      const base = bases[row];
      newBases[row] = to;
      for (let i = 0; i < cells.length; i++) {
        gathered[to++] = ranges[base + 2 * cells[i]];
        gathered[to++] = ranges[base + 2 * cells[i] + 1];
      }
    }
    return new TextCells(this.bytes, gathered, this.view);
  }

  /** Parses one cell of each of the `rows`, or of all rows, into `numbers` at the row's index. */
  readNumbers(cell: number, bases: Int32Array, rows: Int32Array | undefined, numbers: Float64Array): void {
    const { bytes, ranges } = this;
    for (let i = 0, count = (rows ?? bases).length; i < count; i++) {
      const row = rows ? rows[i] : i;
      const at = bases[row] + 2 * cell;
      numbers[row] = parseDouble(bytes, ranges[at], ranges[at + 1]);
    }
  }

  text(base: number, cell: number): string {
    const at = base + 2 * cell;
    return this.bytes.toString('utf8', this.ranges[at], this.ranges[at + 1]);
  }

  copy(base: number, cell: number, out: ByteWriter): void {
    const at = base + 2 * cell;
    const start = this.ranges[at];
    const end = this.ranges[at + 1];
    if (!out.appendShort(this.view, this.bytes.length, start, end)) out.append(this.bytes, start, end);
  }
}
