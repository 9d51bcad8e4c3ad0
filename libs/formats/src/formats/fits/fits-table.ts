import { RowList, shapeOf, UNNAMED_ITEM, type Field, type Locate, type Shape } from '#batch';
import { INPUT_LIMITS, isTooDense, ITEM_SIZE, MEGABYTE, TOO_DENSE } from '../../limits.js';
import type { InputPage } from '../../reading/page.js';
import { schemaOfTable } from '../../reading/table-schema.js';
import { FitsCells, type ValueSlot } from './fits-cells.js';
import { FitsColumn, pairMasks, type RowValues } from './fits-column.js';
import { FitsError, type FitsHeader } from './fits-header.js';
import { notUtf8, type FitsText } from './fits-text.js';
import { LogicalColumn } from './logical-column.js';
import { frameRows } from './table-file.js';

/** The rows in this many bytes show how a table writes truth values. That covers all of a stored document. */
const PREVIEW_BYTES = MEGABYTE;

interface RowLayout {
  readonly shape: Shape;
  readonly slots: readonly ValueSlot[];
}

/** Returns the number of a column's elements in a row, and their offset from the row's start. */
type Locator = (column: FitsColumn) => [elements: number, offset: number];

type CellVisitor = (bytes: Buffer, start: number, end: number, row: number) => void;

/** Reads the rows of a binary table. */
export class FitsTable {
  readonly rowCount: number;
  rowsRead = 0;
  readonly schema: readonly Field[];
  /** A row's layout, with one element in each variable-length array. */
  readonly #layout: RowLayout;
  readonly #columns: FitsColumn[] = [];
  /** The columns that become fields, which are all but the masks. */
  readonly #shown: readonly FitsColumn[];
  readonly #logicals: ReadonlyMap<FitsColumn, LogicalColumn>;
  /** The columns whose strings are checked. */
  readonly #strings: readonly FitsColumn[];
  readonly #rowBytes: number;
  readonly #hasHeap: boolean;
  #heap: Buffer = Buffer.alloc(0);

  constructor(
    private readonly header: FitsHeader,
    text: FitsText,
  ) {
    this.rowCount = header.count('NAXIS2');
    this.#rowBytes = header.count('NAXIS1');
    let width = 0;
    for (let number = 1; number <= header.count('TFIELDS'); number++) {
      this.#columns.push(new FitsColumn(header, number, width, text));
      width += this.#columns[number - 1].width;
    }
    if (width !== this.#rowBytes)
      throw new FitsError(`the columns take ${width} bytes, but NAXIS1 gives a row ${this.#rowBytes}.`);
    if (width === 0 && this.rowCount > 0) throw new FitsError('the table has rows, but no columns.');
    this.#shown = pairMasks(this.#columns);
    this.#logicals = new Map(
      this.#columns.filter(({ code }) => code === 'L').map((column) => [column, new LogicalColumn(column.name)]),
    );
    this.#strings = text.needsCheck ? this.#columns.filter(({ code }) => code === 'A') : [];
    this.#hasHeap = this.#columns.some((column) => column.descriptorBytes);
    this.#requireWithinLimit(this.#hasHeap ? this.#tableBytes : width);
    this.#layout = this.#layOut((column) => [
      column.descriptorBytes ? column.elementsPerValue : column.elements,
      column.offset,
    ]);
    this.schema = schemaOfTable(this.#layout.shape);
  }

  /** Adds the whole rows from `start` on to the page, and returns their end. It reads `page.decoded` if that is set. */
  read(page: InputPage, start: number, source: string): number {
    const first = this.rowsRead;
    const locate: Locate = (row) => `${source}, row ${first + row + 1}`;
    if (this.#hasHeap) return this.#readWithHeap(page, start, locate);
    const bytes = page.decoded ?? page.bytes;
    const count = Math.min(this.rowCount - first, Math.floor((bytes.length - start) / (this.#rowBytes || 1)));
    const needsPreview = first === 0 && this.#logicals.size > 0;
    const previewed = needsPreview ? Math.min(this.rowCount, Math.ceil(PREVIEW_BYTES / this.#rowBytes)) : 0;
    if (count < previewed && !page.isLast) return start;
    this.#respellLogicals(bytes, start, count, Math.min(count, previewed));
    const bad = this.#findBadString(bytes, start, count);
    const rows = new RowList(count);
    page.extents.reserve(2 * count);
    let at = start;
    for (; this.rowsRead < first + (bad?.row ?? count); this.rowsRead++) {
      rows.add(this.#layout.shape, at);
      page.extents.push(at);
      page.extents.push((at += this.#rowBytes));
    }
    page.batch = rows.toBatch(new FitsCells(bytes, this.#layout.slots), locate);
    if (bad) throw notUtf8(bad.column.name, this.rowsRead);
    return at;
  }

  heapBytesOf(row: Buffer): number {
    if (!this.#hasHeap) return 0;
    return this.#columns.reduce(
      (sum, column) => sum + (column.descriptorBytes ? column.bytesOf(this.#descriptor(row, column)[0]) : 0),
      0,
    );
  }

  /** Builds a FITS file of these rows. */
  frame(rows: readonly Buffer[]): Buffer {
    const heap: Buffer[] = [];
    let heapBytes = 0;
    const withOwnHeap = (original: Buffer): Buffer => {
      const row = Buffer.from(original);
      for (const column of this.#columns) {
        if (!column.descriptorBytes) continue;
        const [elements, offset] = this.#descriptor(row, column);
        heap.push(this.#heap.subarray(offset, offset + column.bytesOf(elements)));
        row.writeUInt32BE(heapBytes, column.offset + column.width - 4);
        heapBytes += column.bytesOf(elements);
      }
      return row;
    };
    return frameRows(this.header, this.#hasHeap ? rows.map(withOwnHeap) : rows, heap);
  }

  get #tableBytes(): number {
    return this.rowCount * this.#rowBytes + this.header.count('PCOUNT', 0);
  }

  #requireWithinLimit(bytes: number): void {
    if (bytes <= INPUT_LIMITS.itemBytes) return;
    throw new FitsError(
      `${this.#hasHeap ? 'a table with variable-length arrays' : 'a row'} can take at most ${ITEM_SIZE}.`,
    );
  }

  #layOut(locator: Locator): RowLayout {
    const values: RowValues = { nodes: [], slots: [] };
    for (const column of this.#shown) {
      const [elements, offset] = locator(column);
      if (values.slots.length + column.countOf(elements) > INPUT_LIMITS.valuesPerItem)
        throw new FitsError(`a row has more than ${INPUT_LIMITS.valuesPerItem} values.`);
      column.addValues(elements, offset, values);
    }
    return { shape: shapeOf({ kind: 'element', name: UNNAMED_ITEM, children: values.nodes }), slots: values.slots };
  }

  /** Reads all rows at once. The heap follows the last row, so no row is whole before the table is. */
  #readWithHeap(page: InputPage, start: number, locate: Locate): number {
    const end = start + this.#tableBytes;
    if (end > page.end) return start;
    const rowsEnd = start + this.rowCount * this.#rowBytes;
    const heapStart = start + this.header.count('THEAP', rowsEnd - start);
    if (heapStart < rowsEnd) throw new FitsError('THEAP puts the heap among the rows.');
    this.#heap = page.bytes.subarray(heapStart, end);
    this.#requireBoundedArrays(page.bytes.subarray(start, rowsEnd));
    this.#respellLogicals(page.bytes, start, this.rowCount, this.rowCount);
    const bad = this.#findBadString(page.bytes, start, this.rowCount);
    if (bad) throw notUtf8(bad.column.name, bad.row);
    for (let at = start; this.rowsRead < this.rowCount; this.rowsRead++, at += this.#rowBytes) {
      const { shape, slots } = this.#layOut((column) => {
        if (!column.descriptorBytes) return [column.elements, column.offset];
        const [elements, offset] = this.#descriptor(page.bytes.subarray(at), column);
        if (elements > 0 && offset + column.bytesOf(elements) > this.#heap.length)
          throw new FitsError(`an array of row ${this.rowsRead + 1} lies outside the heap.`);
        return [elements, heapStart + offset - at];
      });
      for (const { reader, offset } of slots) page.builder.textCell(reader.text(page.bytes, at + offset));
      page.endItem(at, at + this.#rowBytes, shape);
    }
    page.batch = page.builder.toBatch(locate);
    return end;
  }

  /** Rewrites the truth values of `count` rows as T and F, after looking at the first `previewed` rows. */
  #respellLogicals(bytes: Buffer, start: number, count: number, previewed: number): void {
    for (const [column, logical] of this.#logicals) {
      this.#forEachCell(column, bytes, start, previewed, logical.preview.bind(logical));
      this.#forEachCell(column, bytes, start, count, logical.respell.bind(logical));
    }
  }

  /** Finds the first of `count` rows from `start` on that has a string which is not UTF-8. */
  #findBadString(bytes: Buffer, start: number, count: number): { row: number; column: FitsColumn } | undefined {
    let bad: { row: number; column: FitsColumn } | undefined;
    for (const column of this.#strings)
      this.#forEachCell(column, bytes, start, count, (cells, from, to, row) => {
        if (row < (bad?.row ?? count) && !column.isUtf8(cells, from, to)) bad = { row, column };
      });
    return bad;
  }

  /** Gives `visit` the bytes of a column's values in each of `count` rows from `start` on. */
  #forEachCell(column: FitsColumn, bytes: Buffer, start: number, count: number, visit: CellVisitor): void {
    const width = column.bytesOf(column.elements);
    for (let row = 0, at = start; row < count; row++, at += this.#rowBytes) {
      if (!column.descriptorBytes) {
        visit(bytes, at + column.offset, at + column.offset + width, row);
        continue;
      }
      const [elements, offset] = this.#descriptor(bytes.subarray(at), column);
      visit(this.#heap, offset, Math.min(this.#heap.length, offset + column.bytesOf(elements)), row);
    }
  }

  /** Limits the values in all rows. Rows may share their arrays, so the table's size says little about the work. */
  #requireBoundedArrays(rows: Buffer): void {
    const tableBytes = this.#tableBytes;
    for (let at = 0, bytes = 0, values = 0; at < rows.length; at += this.#rowBytes) {
      const row = rows.subarray(at);
      this.#requireWithinLimit((bytes += this.heapBytesOf(row)));
      for (const column of this.#columns)
        values += column.countOf(column.descriptorBytes ? this.#descriptor(row, column)[0] : column.elements) || 1;
      if (isTooDense(values - INPUT_LIMITS.valuesPerItem, tableBytes)) throw new FitsError(`the table ${TOO_DENSE}.`);
    }
  }

  #descriptor(row: Buffer, column: FitsColumn): [elements: number, offset: number] {
    const read = (at: number): number =>
      column.descriptorBytes === 4 ? row.readUInt32BE(at) : Number(row.readBigUInt64BE(at));
    return [read(column.offset), read(column.offset + column.width / 2)];
  }
}
