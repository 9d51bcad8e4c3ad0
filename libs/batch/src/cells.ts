import type { ByteWriter } from './byte-writer.js';
import { parseDouble } from './numbers.js';

/** The values of a batch, still as their format stores them. `base` identifies an item, `cell` a value in it. */
export interface Cells {
  /** The nearest double; NaN if the cell is missing or no number. */
  number(base: number, cell: number): number;
  text(base: number, cell: number): string;
  /** Appends the text as UTF-8. */
  copy(base: number, cell: number, out: ByteWriter): void;
}

/** Cells that are stretches of UTF-8. `ranges` has a start and an end for each; a base is an index into it. */
export class TextCells implements Cells {
  readonly #view: DataView;

  constructor(
    private readonly bytes: Buffer,
    private readonly ranges: Int32Array,
  ) {
    this.#view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  number(base: number, cell: number): number {
    const at = base + 2 * cell;
    return parseDouble(this.bytes, this.ranges[at], this.ranges[at + 1]);
  }

  /** One cell's numbers, each at its row's place; without `rows`, of all rows. */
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
    if (!out.appendShort(this.#view, this.bytes.length, start, end)) out.append(this.bytes, start, end);
  }
}
