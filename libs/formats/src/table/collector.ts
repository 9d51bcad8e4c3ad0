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

interface Collected {
  readonly profile: Profile;
  values?: ValuesBuilder;
}

/** Where the results of one shape have a column's values. */
interface Placement {
  readonly column: Collected;
  readonly leaves: readonly (Source & { readonly cell: number })[];
  readonly isList: boolean;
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
  *add({ shapes, shapeIds, bases, cells, length }: Batch): Generator<Chunk> {
    const placements = shapes.map((shape) => this.#placements.get(shape) ?? this.#place(shape));
    for (let row = 0; row < length; row++) {
      for (const placement of placements[shapeIds[row]]) this.#addValues(placement, cells, bases[row]);
      this.rowCount++;
      this.#bytes += OFFSET_BYTES * this.#columns.size;
      if (++this.#rows === CHUNK_ROWS_MAX || this.#bytes > CHUNK_BYTES_MAX) yield* this.flush();
    }
  }

  /** The results that are in no chunk yet, if there are any. */
  flush(): Chunk[] {
    const rows = this.#rows;
    if (rows === 0) return [];
    const filled = [...this.#columns].flatMap(([path, { values }]) =>
      values ? [[path, values.finish(rows)] as const] : [],
    );
    for (const column of this.#columns.values()) column.values = undefined;
    this.#rows = this.#bytes = 0;
    return [{ rows, columns: new Map(filled) }];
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
      return { column, leaves: sources, isList: leaves.length > 1 || isInList(leaves[0]) };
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

  #addValues({ column, leaves, isList }: Placement, cells: Cells, base: number): void {
    const { profile } = column;
    const values = (column.values ??= new ValuesBuilder());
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
