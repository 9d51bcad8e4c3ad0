import type { ByteWriter, Cells } from '#batch';
import type { FixedWidthReader } from '../../table/binary-values.js';

/** Where a row has a value, and how to read it. */
export interface ValueSlot {
  readonly offset: number;
  readonly reader: FixedWidthReader;
}

/** The cells of fixed-size rows, left as they are in the file. A base is a row's byte offset. */
export class FitsCells implements Cells {
  readonly isBinary = true;

  constructor(
    private readonly bytes: Buffer,
    private readonly slots: readonly ValueSlot[],
  ) {}

  number(base: number, cell: number): number {
    const { offset, reader } = this.slots[cell];
    return reader.number(this.bytes, base + offset);
  }

  text(base: number, cell: number): string {
    const { offset, reader } = this.slots[cell];
    return reader.text(this.bytes, base + offset);
  }

  copy(base: number, cell: number, out: ByteWriter): void {
    out.text(this.text(base, cell));
  }
}
