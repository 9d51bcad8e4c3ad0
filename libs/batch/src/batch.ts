import type { Cells } from './cells.js';
import { IntList } from './int-list.js';
import { Node } from './node.js';
import type { PacketOrigin, OriginalPacket, Packets } from './origin.js';
import type { Shape } from './shape.js';

/** Says where a row came from, such as "photons.xml, line 7". */
export type Locate = (row: number) => string;

/**
 * The engine's unit of work. Each row is an item: a shape, which is its tree of names, and a base, which says where its
 * values are in the batch's cells. Columns are extracted on first use.
 */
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
    readonly origin?: PacketOrigin,
  ) {
    this.length = bases.length;
  }

  shape(row: number): Shape {
    return this.shapes[this.shapes.length === 1 ? 0 : this.shapeIds[row]];
  }

  node(row: number): Node {
    return new Node(this.shape(row), this.cells, this.bases[row]);
  }

  /** The packet that a row was read from. Undefined unless the row is a whole packet. */
  packet(row: number): OriginalPacket | undefined {
    return this.origin?.packets.get(this.origin.indexes?.[row] ?? row);
  }

  /** Computes a value once for all the queries that get this batch, and keeps it as long as the batch. */
  derived<Value>(key: string, make: () => Value): Value {
    this.#derived ??= new Map();
    if (!this.#derived.has(key)) this.#derived.set(key, make());
    return this.#derived.get(key) as Value;
  }

  slice(start: number, end = this.length): Batch {
    if (start === 0 && end === this.length) return this;
    return this.pick(Int32Array.from({ length: end - start }, (_, row) => start + row));
  }

  /** A batch of the chosen rows, any of which may be repeated. */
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

  /** A copy of the batch that knows its rows to be these packets, in their order. */
  readFrom(packets: Packets): Batch {
    return new Batch(this.cells, this.shapes, this.shapeIds, this.bases, this.locate, { packets });
  }
}

/** Collects the rows of a batch. */
export class RowList {
  readonly #shapes: Shape[] = [];
  /** The index of each shape in `#shapes`. Most batches have one shape, and so need no map. */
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

  toBatch(cells: Cells, locate: Locate, origin?: PacketOrigin): Batch {
    return new Batch(cells, this.#shapes.slice(), this.#shapeIds.view(), this.#bases.view(), locate, origin);
  }
}
