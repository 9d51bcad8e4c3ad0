import { Batch, RowList, type Shape } from '#batch';

/** The same rows and cells under other shapes. With `isUniform`, the first row's shape is that of all. */
export function reshaped(batch: Batch, shapeOf: (row: number) => Shape, isUniform: boolean): Batch {
  const { cells, shapeIds, bases, locate, length } = batch;
  if (length === 0) return batch;
  if (isUniform) return new Batch(cells, [shapeOf(0)], shapeIds, bases, locate);
  const rows = new RowList(length);
  for (let row = 0; row < length; row++) rows.add(shapeOf(row), bases[row]);
  return rows.toBatch(cells, locate);
}
