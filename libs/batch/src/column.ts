import { BoundedCache, oncePerObject } from '#common';
import type { PathStep } from '#plan';
import type { Batch } from './batch.js';
import { TextCells } from './cells.js';
import { isFloat32 } from './declaration.js';
import { followStep, inDocumentOrder } from './navigate.js';
import type { Shape } from './shape.js';

const paths = new BoundedCache<ColumnPath>(1000);

function keyOf(steps: readonly PathStep[]): string {
  let key = '';
  for (const { axis, node, name, uri, anyCase, member = '' } of steps)
    key += `${axis[0]}${node[0]}${anyCase ? '~' : ''}${member} ${name?.length ?? ''} ${uri?.length ?? ''} ${name ?? ''}${uri ?? ''}`;
  return key;
}

/** A path from the item, without predicates. Equal paths have equal keys and so share their column. */
export class ColumnPath {
  readonly #resolved = new WeakMap<Shape, readonly Shape[]>();
  #lastItem: Shape | undefined;
  #lastNodes: readonly Shape[] = [];
  #lastBatch: Batch | undefined;
  #lastColumn: Column | undefined;

  private constructor(
    readonly key: string,
    private readonly steps: readonly PathStep[],
  ) {}

  /** Returns one object for equal paths, so that queries share what has been resolved for each shape. */
  static of(steps: readonly PathStep[]): ColumnPath {
    const key = keyOf(steps);
    return paths.get(key, () => new ColumnPath(key, steps));
  }

  columnIn(batch: Batch): Column {
    if (batch !== this.#lastBatch) {
      this.#lastColumn = batch.derived(this.key, () => new Column(batch, this));
      this.#lastBatch = batch;
    }
    return this.#lastColumn as Column;
  }

  /** The nodes that the path reaches in items of one shape. */
  resolve(item: Shape): readonly Shape[] {
    if (item !== this.#lastItem) {
      this.#lastNodes = this.#lookUp(item);
      this.#lastItem = item;
    }
    return this.#lastNodes;
  }

  #lookUp(item: Shape): readonly Shape[] {
    let nodes = this.#resolved.get(item);
    if (nodes === undefined) {
      nodes = [item];
      for (const step of this.steps) nodes = inDocumentOrder(nodes.flatMap((shape) => followStep(shape, step)));
      this.#resolved.set(item, nodes);
    }
    return nodes;
  }
}

/** Whether all the nodes are declared to be numbers. An empty list, which is one node without a value, counts. */
const areDeclaredNumbers = oncePerObject((nodes: readonly Shape[]) =>
  nodes.every(({ leaf, children }) => leaf?.type === 'number' || children.length === 0),
);

/** The nodes at one path in each row of a batch: none, one, or a list. */
export class Column {
  readonly #nodesByShape: readonly (readonly Shape[])[];
  /** For each shape, the cell that has the column's one value, or -1 if there are none or several. */
  readonly #cellByShape: readonly number[];
  /** For each shape, whether its one value is a 32-bit float. Undefined if that holds for no shape. */
  readonly #float32Shapes: readonly boolean[] | undefined;
  #numbers: Float64Array | undefined;
  #hasDeclaredText: boolean | undefined;
  #hasUndeclaredValues: boolean | undefined;
  #asked = 0;

  constructor(
    private readonly batch: Batch,
    path: ColumnPath,
  ) {
    this.#nodesByShape = batch.shapes.map((shape) => path.resolve(shape));
    this.#cellByShape = this.#nodesByShape.map((nodes) => (nodes.length === 1 ? (nodes[0].leaf?.firstCell ?? -1) : -1));
    const floats = this.#nodesByShape.map((nodes) => nodes.length === 1 && !!nodes[0].leaf && isFloat32(nodes[0].leaf));
    this.#float32Shapes = floats.includes(true) ? floats : undefined;
  }

  nodes(row: number): readonly Shape[] {
    return this.#nodesByShape[this.batch.shapeIds[row]];
  }

  /** Whether some values are strings or truth values, which may not compare as the numbers they look like. */
  get hasDeclaredText(): boolean {
    return (this.#hasDeclaredText ??= this.#nodesByShape.some((nodes) =>
      nodes.some(({ leaf }) => leaf !== undefined && leaf.type !== 'number' && leaf.type !== 'untyped'),
    ));
  }

  get hasUndeclaredValues(): boolean {
    return (this.#hasUndeclaredValues ??= this.#nodesByShape.some((nodes) => !areDeclaredNumbers(nodes)));
  }

  get hasFloat32(): boolean {
    return this.#float32Shapes !== undefined;
  }

  isFloat32(row: number): boolean {
    return this.#float32Shapes?.[this.batch.shapeIds[row]] === true;
  }

  /** Each row's number. NaN marks the rows that need a closer look: a missing value, text, or a list. */
  numbers(): Float64Array {
    return (this.#numbers ??= this.#extractNumbers());
  }

  /** One row's entry of `numbers()`, without parsing the other rows. */
  number(row: number): number {
    if (this.#numbers) return this.#numbers[row];
    const cell = this.#cellByShape[this.batch.shapeIds[row]];
    const number = cell < 0 ? NaN : this.batch.cells.number(this.batch.bases[row], cell);
    return this.isFloat32(row) ? Math.fround(number) : number;
  }

  /**
   * Like `numbers()`, but valid only at these rows. It parses no other rows until it has been asked for a whole batch's
   * worth, or eight times, after which parsing all rows once is cheaper.
   */
  numbersAt(rows: Int32Array): Float64Array {
    this.#asked += Math.max(rows.length, this.batch.length >> 3);
    return this.#numbers || this.#asked >= this.batch.length ? this.numbers() : this.#extractNumbers(rows);
  }

  /** Rounds 32-bit floats that were parsed from text, since the double nearest to their decimal differs. */
  #extractNumbers(rows?: Int32Array): Float64Array {
    const numbers = this.#readNumbers(rows);
    if (!this.#float32Shapes || this.batch.cells.isBinary) return numbers;
    for (let row = 0; row < numbers.length; row++) if (this.isFloat32(row)) numbers[row] = Math.fround(numbers[row]);
    return numbers;
  }

  #readNumbers(rows?: Int32Array): Float64Array {
    const { cells, bases, shapeIds, length } = this.batch;
    const cellByShape = this.#cellByShape;
    const numbers = new Float64Array(length);
    const count = rows?.length ?? length;
    // Text cells have their own loop, so that V8 inlines the parser whatever other cells this process has met.
    if (cells instanceof TextCells && cellByShape.length === 1 && cellByShape[0] >= 0) {
      cells.readNumbers(cellByShape[0], bases, rows, numbers);
      return numbers;
    }
    for (let i = 0; i < count; i++) {
      const row = rows ? rows[i] : i;
      const cell = cellByShape[shapeIds[row]];
      numbers[row] = cell < 0 ? NaN : cells.number(bases[row], cell);
    }
    return numbers;
  }
}
