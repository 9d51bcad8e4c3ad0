import type { Cells } from './cells.js';
import { IntList } from './int-list.js';
import { Node } from './node.js';
import type { Origin, OriginalPacket, Packets } from './origin.js';
import type { Shape } from './shape.js';

/** Says where a row came from, such as "photons.xml, line 7". */
export type Locate = (row: number) => string;

/** The unit of work: rows that each have a shape and a base in shared cells. Columns are extracted on first use. */
export class Batch {
  readonly length: number;
  #derived: Map<string, unknown> | undefined;

  constructor(
    readonly cells: Cells,
    /** The distinct shapes, in the order in which they first occur. */
    readonly shapes: readonly Shape[],
    readonly shapeIds: Int32Array,
    readonly bases: Int32Array,
    readonly locate: Locate,
    readonly origin?: Origin,
  ) {
    this.length = bases.length;
  }

  shape(row: number): Shape {
    return this.shapes[this.shapes.length === 1 ? 0 : this.shapeIds[row]];
  }

  node(row: number): Node {
    return new Node(this.shape(row), this.cells, this.bases[row]);
  }

  /** Undefined unless the row is a whole packet. */
  packet(row: number): OriginalPacket | undefined {
    return this.origin?.packets.get(this.origin.indexes?.[row] ?? row);
  }

  /** Something that is worked out once for all who get this batch, and goes with it. */
  derived<Value>(key: string, make: () => Value): Value {
    this.#derived ??= new Map();
    if (!this.#derived.has(key)) this.#derived.set(key, make());
    return this.#derived.get(key) as Value;
  }

  slice(start: number, end = this.length): Batch {
    if (start === 0 && end === this.length) return this;
    return this.pick(Int32Array.from({ length: end - start }, (_, row) => start + row));
  }

  /** These rows, any of which may be repeated. */
  pick(chosen: Int32Array): Batch {
    const rows = new RowList(chosen.length);
    for (const row of chosen) rows.add(this.shape(row), this.bases[row]);
    const { origin } = this;
    const indexes = origin?.indexes ? chosen.map((row) => origin.indexes?.[row] ?? row) : chosen;
    return rows.toBatch(this.cells, (row) => this.locate(chosen[row]), origin && { ...origin, indexes });
  }

  locatedBy(locate: Locate): Batch {
    return new Batch(this.cells, this.shapes, this.shapeIds, this.bases, locate, this.origin);
  }

  /** The same rows, known to be these packets in their order. */
  readFrom(packets: Packets): Batch {
    return new Batch(this.cells, this.shapes, this.shapeIds, this.bases, this.locate, { packets });
  }
}

/** Collects the rows of a batch. */
export class RowList {
  readonly #shapes: Shape[] = [];
  /** Most batches have one shape, and need none. */
  #ids: Map<Shape, number> | undefined;
  readonly #shapeIds: IntList;
  readonly #bases: IntList;
  #lastShape: Shape | undefined;
  #lastId = 0;

  constructor(capacity?: number) {
    this.#shapeIds = new IntList(capacity);
    this.#bases = new IntList(capacity);
  }

  get length(): number {
    return this.#bases.length;
  }

  get bases(): Int32Array {
    return this.#bases.view();
  }

  add(shape: Shape, base: number): void {
    if (shape !== this.#lastShape) {
      if (this.#lastShape) this.#ids ??= new Map([[this.#lastShape, 0]]);
      this.#lastId = this.#ids?.get(shape) ?? this.#shapes.push(shape) - 1;
      this.#ids?.set(shape, this.#lastId);
      this.#lastShape = shape;
    }
    this.#shapeIds.push(this.#lastId);
    this.#bases.push(base);
  }

  toBatch(cells: Cells, locate: Locate, origin?: Origin): Batch {
    return new Batch(cells, this.#shapes.slice(), this.#shapeIds.view(), this.#bases.view(), locate, origin);
  }
}
