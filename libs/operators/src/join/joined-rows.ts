import { IntList, RowList, shapeOf, type Batch, type ByteWriter, type Cells, type Shape } from '#batch';
import type { JoinEntry } from './entry.js';

/** A view of the members' own cells, one member after another. A base is a row's number. */
class JoinedCells implements Cells {
  #batch!: Batch;
  #base = 0;

  /** `batches` and `rows` list the members of the first joined row, then those of the second, and so on. */
  constructor(
    private readonly shapes: readonly Shape[],
    private readonly batches: readonly Batch[],
    private readonly rows: Int32Array,
  ) {}

  number(base: number, cell: number): number {
    const own = this.#find(base, cell);
    return this.#batch.cells.number(this.#base, own);
  }

  text(base: number, cell: number): string {
    const own = this.#find(base, cell);
    return this.#batch.cells.text(this.#base, own);
  }

  copy(base: number, cell: number, out: ByteWriter): void {
    const own = this.#find(base, cell);
    this.#batch.cells.copy(this.#base, own, out);
  }

  /** Points `#batch` and `#base` at the member that has the cell, and returns the cell's number there. */
  #find(row: number, cell: number): number {
    const { children } = this.shapes[row];
    let member = 0;
    while (children[member].endCell <= cell) member++;
    const at = row * children.length + member;
    this.#batch = this.batches[at];
    this.#base = this.#batch.bases[this.rows[at]];
    return cell - children[member].firstCell;
  }
}

interface ShapeCacheNode {
  readonly next: WeakMap<Shape, ShapeCacheNode>;
  shape?: Shape;
}

/** Collects a join's output. No value is copied. */
export class JoinedRows {
  readonly #known: ShapeCacheNode = { next: new WeakMap() };
  #shapes: Shape[] = [];
  #batches: Batch[] = [];
  #rows = new IntList();

  constructor(private readonly members: number) {}

  get length(): number {
    return this.#shapes.length;
  }

  add(entries: readonly JoinEntry[]): void {
    let shape = this.#shapes.at(-1);
    const start = this.#batches.length;
    for (let member = 0; member < entries.length; member++) {
      const { batch, row } = entries[member];
      const before = start - entries.length + member;
      if (shape && this.#batches[before].shape(this.#rows.values[before]) !== batch.shape(row)) shape = undefined;
      this.#batches.push(batch);
      this.#rows.push(row);
    }
    this.#shapes.push(shape ?? this.#shapeOf(entries.map(({ batch, row }) => batch.shape(row))));
  }

  take(): Batch {
    const shapes = this.#shapes;
    const batches = this.#batches;
    const rows = this.#rows.view();
    const { members } = this;
    this.#shapes = [];
    this.#batches = [];
    this.#rows = new IntList();
    const list = new RowList(shapes.length);
    shapes.forEach((shape, row) => list.add(shape, row));
    const placeOf = (at: number): string => batches[at].locate(rows[at]);
    const locate = (row: number): string =>
      Array.from({ length: members }, (_, i) => placeOf(row * members + i)).join(' with ');
    return list.toBatch(new JoinedCells(shapes, batches, rows), locate);
  }

  #shapeOf(members: readonly Shape[]): Shape {
    const known = members.reduce((from, shape) => {
      if (!from.next.has(shape)) from.next.set(shape, { next: new WeakMap() });
      return from.next.get(shape) as ShapeCacheNode;
    }, this.#known);
    return (known.shape ??= shapeOf({ kind: 'element', name: 'row', children: members.map((own) => own.outline()) }));
  }
}
