import { RowList, Shape, shapeOf, type Batch, type ByteWriter, type Cells, type Outline } from '#batch';
import { operandsOf, partsOf, type Expr, type QualifiedName } from '#plan';
import { columnOf } from './expressions/columns.js';
import type { Selection } from './operator.js';
import { nodesOf } from './result-size.js';

/** With no cell used twice, this keeps results about as large as their items. */
const PARTS_MAX = 500;

/** The result for items of one shape, and the item's cell for each of its own. */
interface Layout {
  readonly shape: Shape;
  readonly cells: Int32Array;
}

/** A constructed element, or a node of the item. */
type Sketched = Shape | { readonly name: QualifiedName; readonly content: readonly Sketched[] };
type Sketch = (batch: Batch, row: number) => readonly Sketched[];

/** The items' own cells, seen through their results' layouts. A base is a result's number. */
class ProjectedCells implements Cells {
  constructor(
    private readonly source: Cells,
    private readonly sourceBases: Int32Array,
    private readonly layouts: readonly Int32Array[],
  ) {}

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

function compileSketch(expr: Expr): Sketch | undefined {
  const column = columnOf(expr, false);
  if (column) return (batch, row) => column(batch).nodes(row);
  if (expr.kind !== 'element' && expr.kind !== 'sequence') return undefined;
  const parts = operandsOf(expr).map(compileSketch);
  if (!parts.every((part) => part !== undefined)) return undefined;
  return (batch, row) => {
    const content = parts.flatMap((part) => part(batch, row));
    return expr.kind === 'element' ? [{ name: expr.name, content }] : content;
  };
}

function copiesIn(node: Sketched): Shape[] {
  return node instanceof Shape ? [node] : node.content.flatMap(copiesIn);
}

function outlineOf(node: Sketched): Outline {
  return node instanceof Shape
    ? node.outline()
    : { kind: 'element', ...node.name, children: node.content.map(outlineOf) };
}

function layOut(results: readonly Sketched[]): Layout | null {
  if (results.length !== 1) return null;
  const copies = copiesIn(results[0]);
  const inOrder = copies.toSorted((a, b) => a.order - b.order);
  const overlaps = inOrder.some((node, i) => i > 0 && node.order < inOrder[i - 1].order + nodesOf(inOrder[i - 1]));
  if (overlaps || copies.some(({ label }) => label.kind !== 'element')) return null;
  const cells = copies.flatMap(({ firstCell, endCell }) =>
    Array.from({ length: endCell - firstCell }, (_, i) => firstCell + i),
  );
  return { shape: shapeOf(outlineOf(results[0])), cells: Int32Array.from(cells) };
}

/**
 * The fast path for a result that only rearranges elements of its item: it is worked out once for each shape, and no
 * value is copied. The function returns undefined for a batch that needs the general way.
 */
export function compileProjection(result: Expr): ((input: Selection) => Batch | undefined) | undefined {
  const sketch = partsOf(result) <= PARTS_MAX ? compileSketch(result) : undefined;
  if (!sketch) return undefined;
  const known = new WeakMap<Shape, Layout | null>();
  return ({ batch, rows }) => {
    const byShapeId = batch.shapes.map((shape) => known.get(shape));
    const [results, bases, layouts] = [new RowList(), new Int32Array(rows.length), [] as Int32Array[]];
    for (let i = 0; i < rows.length; i++) {
      const id = batch.shapeIds[rows[i]];
      if (byShapeId[id] === undefined) known.set(batch.shapes[id], (byShapeId[id] = layOut(sketch(batch, rows[i]))));
      const layout = byShapeId[id];
      if (!layout) return undefined;
      results.add(layout.shape, i);
      bases[i] = batch.bases[rows[i]];
      layouts.push(layout.cells);
    }
    return results.toBatch(new ProjectedCells(batch.cells, bases, layouts), () => 'a result');
  };
}
