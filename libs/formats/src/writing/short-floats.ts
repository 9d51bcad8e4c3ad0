import { Batch, BatchBuilder, formatFloat32, isFloat32, type Shape } from '#batch';
import { oncePerObject } from '#common';

const NO_CELLS: ReadonlySet<number> = new Set();

function addFloatCells(shape: Shape, cells: number[]): number[] {
  if (shape.label.kind === 'element') for (const child of shape.children) addFloatCells(child, cells);
  else if (isFloat32(shape)) cells.push(shape.firstCell);
  return cells;
}

const floatCellsOf = oncePerObject((shape: Shape) => {
  const cells = addFloatCells(shape, []);
  return cells.length > 0 ? new Set(cells) : NO_CELLS;
});

/**
 * Returns the rows with each 32-bit float as the shortest decimal that reads back as it. A batch holds such a float as
 * the equal double, whose digits past the seventh would be noise in a text.
 */
export function withShortFloats(batch: Batch): Batch {
  if (batch.shapes.every((shape) => floatCellsOf(shape).size === 0)) return batch;
  const builder = new BatchBuilder();
  const bases = new Int32Array(batch.length);
  for (let row = 0; row < batch.length; row++) {
    const shape = batch.shape(row);
    const floats = floatCellsOf(shape);
    // A row that is part of a larger item has its first cell further on.
    bases[row] = builder.ranges.length - 2 * shape.firstCell;
    for (let cell = shape.firstCell; cell < shape.endCell; cell++) {
      const number = floats.has(cell) ? batch.cells.number(batch.bases[row], cell) : NaN;
      builder.textCell(
        Number.isNaN(number) ? batch.cells.text(batch.bases[row], cell) : formatFloat32(Math.fround(number)),
      );
    }
  }
  const { cells } = builder.toBatch(batch.locate);
  return new Batch(cells, batch.shapes, batch.shapeIds, bases, batch.locate, batch.origin);
}
