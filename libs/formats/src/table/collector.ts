import {
  ANY_NUMBER,
  columnTypeOf,
  declarationOf,
  digitsOfDecimal,
  isFloatType,
  isHeldByDouble,
  typeOfParts,
  type Batch,
  type Cells,
  type Shape,
} from '#batch';
import type { ExpectedColumn } from '#plan';
import { MEGABYTE } from '../limits.js';
import { ColumnOrder } from '../writing/column-order.js';
import { columnsOf, jsonArrayOf } from '../writing/shape-columns.js';
import { ValuesBuilder, type Chunk } from './chunk.js';
import { ColumnProfile, type LeafType } from './profile.js';

const CHUNK_ROWS_MAX = 8192;
const CHUNK_BYTES_MAX = 4 * MEGABYTE;
/** The bytes that a value, or a row of a column, takes beside its text. */
const OFFSET_BYTES = 4;
const NUMBER_BYTES = 8;

interface CollectedColumn {
  readonly profile: ColumnProfile;
  /** The column's values in the current chunk. At most one of `values` and `numbers` is set. */
  values?: ValuesBuilder;
  numbers?: Float64Array;
  /** The written header gives the column single texts, so a list that comes later is written as one text. */
  isSettledAsText?: boolean;
}

type Leaf = LeafType & { readonly firstCell: number };

/** Where the results of one shape have a column's values. */
interface Placement {
  readonly column: CollectedColumn;
  readonly leaves: readonly Leaf[];
  readonly isList: boolean;
  /** The column has one value, of a type that a double holds. */
  readonly isDouble?: boolean;
}

function leafOf(node: Shape): Leaf {
  const columnType = columnTypeOf(node);
  return {
    firstCell: node.firstCell,
    type: node.type,
    isDeclared: columnType !== undefined && columnType !== ANY_NUMBER,
    isFloat: isFloatType(columnType),
    decimal: digitsOfDecimal(columnType),
  };
}

function isDouble(leaf: Shape): boolean {
  const { declared } = declarationOf(leaf);
  return leaf.type === 'number' && isHeldByDouble(declared) && declared === columnTypeOf(leaf);
}

/** Takes results apart into columns, and learns what each column is like. */
export class TableCollector {
  readonly order: ColumnOrder;
  /** The number of rows in all chunks so far. */
  rowCount = 0;
  /** The first column whose values are declared in different units, frames or time systems. */
  mixed: { readonly path: string; readonly disagreement: string } | undefined;
  readonly #columns = new Map<string, CollectedColumn>();
  readonly #placements = new WeakMap<Shape, readonly Placement[]>();
  #rows = 0;
  #bytes = 0;

  constructor(expected: readonly ExpectedColumn[], isLive: boolean) {
    this.order = new ColumnOrder(expected, isLive);
  }

  profileOf(path: string): ColumnProfile {
    return this.#column(path).profile;
  }

  settleAsText(path: string): void {
    this.#column(path).isSettledAsText = true;
  }

  /** Adds results, and yields each chunk that they fill up. */
  *add(batch: Batch): Generator<Chunk> {
    const placements = batch.shapes.map((shape) => this.#placements.get(shape) ?? this.#place(shape));
    // Wide tables get short chunks, which would leave the fixed-size arrays of binary numbers mostly empty.
    const isBinary =
      batch.cells.isBinary === true && this.#columns.size * CHUNK_ROWS_MAX * NUMBER_BYTES <= CHUNK_BYTES_MAX;
    for (let row = 0; row < batch.length;) {
      row = this.#fill(batch, row, placements, isBinary);
      if (this.#isFull) yield* this.flush();
    }
  }

  /** Returns the results that are in no chunk yet as a last chunk, if there are any. */
  flush(): Chunk[] {
    const rows = this.#rows;
    if (rows === 0) return [];
    const filled = [...this.#columns].flatMap(([path, { values, numbers }]) => {
      const own = values?.finish(rows) ?? numbers?.subarray(0, rows);
      return own ? [[path, own] as const] : [];
    });
    for (const column of this.#columns.values()) column.values = column.numbers = undefined;
    this.#rows = this.#bytes = 0;
    return [{ rows, columns: new Map(filled) }];
  }

  get #isFull(): boolean {
    return this.#rows === CHUNK_ROWS_MAX || this.#bytes > CHUNK_BYTES_MAX;
  }

  /** Adds rows until the chunk is full, and returns the next row. `placements` is indexed by shape. */
  #fill(batch: Batch, row: number, placements: readonly (readonly Placement[])[], isBinary: boolean): number {
    const { shapeIds, bases, cells, length } = batch;
    for (; row < length && !this.#isFull; row++) {
      for (const placement of placements[shapeIds[row]]) {
        if (isBinary && placement.isDouble && !placement.column.values) this.#addNumber(placement, cells, bases[row]);
        else this.#addValues(placement, cells, bases[row]);
      }
      this.rowCount++;
      this.#rows++;
      this.#bytes += OFFSET_BYTES * this.#columns.size;
    }
    return row;
  }

  #column(path: string): CollectedColumn {
    let column = this.#columns.get(path);
    if (!column) this.#columns.set(path, (column = { profile: new ColumnProfile() }));
    return column;
  }

  #place(result: Shape): Placement[] {
    this.order.add(result);
    const placements: Placement[] = [];
    for (const [path, { leaves, blanks, isList, isInEmptyList }] of columnsOf(result)) {
      const column = this.#column(path);
      const { profile } = column;
      for (const node of [...leaves, ...blanks]) {
        const type = columnTypeOf(node);
        profile.addDeclaration(declarationOf(node), typeOfParts(type) ?? type);
      }
      for (const { type } of leaves) profile.valueTypes.add(type);
      const { disagreement } = profile;
      if (disagreement) this.mixed ??= { path, disagreement };
      profile.isList ||= isList;
      if (leaves.length === 0 && !isInEmptyList) continue;
      profile.lengths.add(leaves.length);
      placements.push({ column, leaves: leaves.map(leafOf), isList, isDouble: !isList && isDouble(leaves[0]) });
    }
    this.#placements.set(result, placements);
    return placements;
  }

  #addNumber({ column, leaves }: Placement, cells: Cells, base: number): void {
    // Adding 0 removes a negative zero. Text has none, and a table must not depend on its input's format.
    const value = cells.number(base, leaves[0].firstCell) + 0;
    if (Number.isNaN(value)) return;
    (column.numbers ??= new Float64Array(CHUNK_ROWS_MAX).fill(NaN))[this.#rows] = value;
    column.profile.addNumber(value, leaves[0].isFloat);
    column.profile.rowsWithValues++;
  }

  #addValues({ column, leaves, isList }: Placement, cells: Cells, base: number): void {
    const { profile, numbers } = column;
    const values = (column.values ??= numbers ? ValuesBuilder.of(numbers) : new ValuesBuilder());
    column.numbers = undefined;
    const { text } = values;
    if (isList && column.isSettledAsText) {
      const start = text.length;
      text.text(jsonArrayOf(leaves, cells, base));
      values.endValue(this.#rows);
      this.#bytes += text.length - start + OFFSET_BYTES;
      return;
    }
    for (const leaf of leaves) {
      const start = text.length;
      cells.copy(base, leaf.firstCell, text);
      if (!profile.add(text.bytes, start, text.length, leaf)) {
        text.length = start;
        if (!isList) return;
        profile.hasMissingMembers = true;
      }
      values.endValue(this.#rows);
      this.#bytes += text.length - start + OFFSET_BYTES;
    }
    if (leaves.length === 0) values.emptyLists.add(this.#rows);
    else profile.rowsWithValues++;
  }
}
