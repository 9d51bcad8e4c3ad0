import { Batch, newInts, RowList, TextCells, type ByteWriter, type Cells, type Shape } from '#batch';
import type { RowSelection } from './operator.js';

/** A new shape for the items of one shape. `cells` has, for each cell of the new shape, the item's own cell. */
export interface Rearrangement {
  readonly shape: Shape;
  readonly cells: Int32Array;
}

/** A view of the items' own cells in a new order, which `layouts` gives for each row. A base is a row's number. */
class RearrangedCells implements Cells {
  constructor(
    private readonly source: Cells,
    private readonly sourceBases: Int32Array,
    private readonly layouts: readonly Int32Array[],
  ) {}

  get isBinary(): boolean | undefined {
    return this.source.isBinary;
  }

  number(base: number, cell: number): number {
    return this.source.number(this.sourceBases[base], this.layouts[base][cell]);
  }

  text(base: number, cell: number): string {
    return this.source.text(this.sourceBases[base], this.layouts[base][cell]);
  }

  copy(base: number, cell: number, out: ByteWriter): void {
    this.source.copy(this.sourceBases[base], this.layouts[base][cell], out);
  }
}

export function cellsOf(nodes: readonly Shape[]): Int32Array {
  return Int32Array.from(
    nodes.flatMap(({ firstCell, endCell }) => Array.from({ length: endCell - firstCell }, (_, i) => firstCell + i)),
  );
}

/**
 * Gives rows other shapes without copying a value. `layOut` is asked once for each shape. If it returns null for one,
 * the function returns undefined for the batch.
 */
export function createRearranger(
  layOut: (batch: Batch, row: number) => Rearrangement | null,
): (input: RowSelection) => Batch | undefined {
  const known = new WeakMap<Shape, Rearrangement | null>();
  return ({ batch, rows }) => {
    const byShapeId = batch.shapes.map((shape) => known.get(shape));
    const results = new RowList(rows.length);
    const bases = newInts(rows.length);
    const layouts = new Array<Int32Array>(rows.length);
    for (let i = 0; i < rows.length; i++) {
      const id = batch.shapeIds[rows[i]];
      if (byShapeId[id] === undefined) known.set(batch.shapes[id], (byShapeId[id] = layOut(batch, rows[i])));
      const layout = byShapeId[id];
      if (!layout) return undefined;
      results.add(layout.shape, i);
      bases[i] = batch.bases[rows[i]];
      layouts[i] = layout.cells;
    }
    const { cells } = batch;
    // Text cells stay text cells, so that writers need no indirection for each value.
    const own =
      cells instanceof TextCells
        ? cells.gather(bases, layouts, results.bases)
        : new RearrangedCells(cells, bases, layouts);
    return results.toBatch(own, () => 'a result');
  };
}

/** Gives the same rows and cells other shapes. With `isUniform`, all rows get the first row's shape. */
export function reshaped(batch: Batch, shapeOf: (row: number) => Shape, isUniform: boolean): Batch {
  const { cells, shapeIds, bases, locate, length } = batch;
  if (length === 0) return batch;
  if (isUniform) return new Batch(cells, [shapeOf(0)], shapeIds, bases, locate);
  const rows = new RowList(length);
  for (let row = 0; row < length; row++) rows.add(shapeOf(row), bases[row]);
  return rows.toBatch(cells, locate);
}
