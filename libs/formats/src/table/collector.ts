import { declarationOf, type Batch, type Cells, type Shape } from '#batch';
import type { ExpectedColumn } from '#plan';
import { ColumnOrder } from '../column-order.js';
import { emptiesOf, leavesOf } from '../leaves.js';
import { MEGABYTE } from '../limits.js';
import { ValuesBuilder, type Chunk } from './chunk.js';
import { Profile, type Source } from './profile.js';

const CHUNK_ROWS_MAX = 8192;
const CHUNK_BYTES_MAX = 4 * MEGABYTE;
/** What a value, or a row of a column, takes beside its text. */
const OFFSET_BYTES = 4;
const NUMBER_BYTES = 8;
const HELD_BY_DOUBLE = /^(?:float(?:32|64)|u?int(?:8|16|32))$/;

interface Collected {
  readonly profile: Profile;
  /** It has at most one of these two. */
  values?: ValuesBuilder;
  numbers?: Float64Array;
}

/** Where the results of one shape have a column's values. */
interface Placement {
  readonly column: Collected;
  readonly leaves: readonly (Source & { readonly cell: number })[];
  readonly isList: boolean;
  /** It has one value, of a type that a double holds. */
  readonly isDouble?: boolean;
}

/** A result that was a member of a list is no list itself. */
function isInList({ label, parent }: Shape): boolean {
  return parent !== undefined && (label.listed === true || isInList(parent));
}

/** Takes results apart into columns, and learns what each column is like. */
export class Collector {
  readonly order: ColumnOrder;
  /** All that have been added. */
  rowCount = 0;
  readonly #columns = new Map<string, Collected>();
  readonly #placements = new WeakMap<Shape, readonly Placement[]>();
  #rows = 0;
  #bytes = 0;

  constructor(expected: readonly ExpectedColumn[]) {
    this.order = new ColumnOrder(expected);
  }

  profileOf(path: string): Profile {
    return this.#column(path).profile;
  }

  /** Yields each chunk that the results fill up. */
  *add(batch: Batch): Generator<Chunk> {
    const placements = batch.shapes.map((shape) => this.#placements.get(shape) ?? this.#place(shape));
    // Wide tables get short chunks, which such columns would mostly leave empty.
    const isBinary =
      batch.cells.isBinary === true && this.#columns.size * CHUNK_ROWS_MAX * NUMBER_BYTES <= CHUNK_BYTES_MAX;
    for (let row = 0; row < batch.length;) {
      row = this.#fill(batch, row, placements, isBinary);
      if (this.#isFull) yield* this.flush();
    }
  }

  /** The results that are in no chunk yet, if there are any. */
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

  /** Adds rows until the chunk is full, and returns the next. `placements` are by shape. */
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

  #column(path: string): Collected {
    let column = this.#columns.get(path);
    if (!column) this.#columns.set(path, (column = { profile: new Profile() }));
    return column;
  }

  #place(result: Shape): Placement[] {
    this.order.add(result);
    const leavesByPath = leavesOf(result);
    const placements = [...leavesByPath].map(([path, leaves]): Placement => {
      const column = this.#column(path);
      const sources = leaves.map((leaf) => {
        const label = declarationOf(leaf);
        column.profile.addLabel(label);
        column.profile.valueTypes.add(leaf.type);
        const isFloat = label.declared?.startsWith('float') === true;
        return { cell: leaf.firstCell, type: leaf.type, isDeclared: label.declared !== undefined, isFloat };
      });
      const isList = leaves.length > 1 || isInList(leaves[0]);
      const isDouble =
        !isList && leaves[0].type === 'number' && HELD_BY_DOUBLE.test(declarationOf(leaves[0]).declared ?? '');
      return { column, leaves: sources, isList, isDouble };
    });
    for (const [path, { label }] of emptiesOf(result)) {
      const column = this.#column(path);
      column.profile.addLabel(label);
      if (label.array && !leavesByPath.has(path)) placements.push({ column, leaves: [], isList: true });
    }
    for (const { column, leaves, isList } of placements) {
      column.profile.isList ||= isList;
      column.profile.lengths.add(leaves.length);
    }
    this.#placements.set(result, placements);
    return placements;
  }

  #addNumber({ column, leaves }: Placement, cells: Cells, base: number): void {
    // Text has no negative zero, and a table must not depend on the way that its values took.
    const value = cells.number(base, leaves[0].cell) + 0;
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
    for (const leaf of leaves) {
      const start = text.length;
      cells.copy(base, leaf.cell, text);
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
