import { Batch, type Locate } from './batch.js';
import { TextCells } from './cells.js';
import { newInts } from './int-list.js';
import { shapeOf, TEXT_TOKENS } from './shape-trie.js';
import type { Outline, Shape } from './shape.js';

/** Whether a value that was read back from storage is a well-formed outline. */
export function isOutline({ kind, name, type = 'untyped', children = [] }: Outline): boolean {
  if (typeof name !== 'string' || !Object.hasOwn(TEXT_TOKENS, type)) return false;
  return kind === 'element' ? children.every(isOutline) : (kind === 'attribute' || kind === 'text') && !children.length;
}

export function storedShape(outline: Outline): Shape {
  if (!isOutline(outline)) throw new Error('a shape is malformed');
  return shapeOf(outline);
}

/** Makes a batch of stored rows, whose cells are the `ranges` of `text`. Throws unless they fit the shapes. */
export function storedBatch(
  shapes: readonly Shape[],
  shapeIds: Int32Array,
  ranges: Int32Array,
  text: Uint8Array,
  locate: Locate,
): Batch {
  const bases = newInts(shapeIds.length);
  let base = 0;
  for (let row = 0; row < bases.length; row++) {
    bases[row] = base;
    base += 2 * (shapes[shapeIds[row]]?.endCell ?? NaN);
  }
  let fits = base === ranges.length && (ranges.at(-1) ?? 0) <= text.length;
  for (let i = 0; i < ranges.length; i += 2) if (ranges[i] < 0 || ranges[i] > ranges[i + 1]) fits = false;
  if (!fits) throw new Error("the cells don't fit the rows' shapes");
  const cells = new TextCells(Buffer.from(text.buffer, text.byteOffset, text.length), ranges);
  return new Batch(cells, shapes, shapeIds, bases, locate);
}
