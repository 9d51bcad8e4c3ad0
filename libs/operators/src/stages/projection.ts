import { Shape, shapeOf, type Batch, type Outline } from '#batch';
import { BoundedCache } from '#common';
import { operandsOf, partsOf, type Expr, type QualifiedName } from '#plan';
import { columnOf, columnPathOf } from '../expressions/columns.js';
import { renamed } from '../expressions/result-column.js';
import { cellsOf, createRearranger, type Rearrangement } from '../core/rearrange.js';
import type { RowSelection } from '../core/operator.js';
import { nodesOf } from '../core/result-size.js';

/** A larger result is built in the general way. As no cell is used twice, results stay about their items' size. */
const PARTS_MAX = 500;

/** A part of a result, without its values: a node of the item, a constructed element, or a renamed node. */
type Sketched =
  | Shape
  | { readonly name: QualifiedName; readonly content: readonly Sketched[] }
  | { readonly column: string; readonly node: Shape };
type Sketch = (batch: Batch, row: number) => readonly Sketched[];

const projections = new BoundedCache<ReturnType<typeof createRearranger>>(1000);

/** A key that is equal for results with the same sketch. Undefined for a result that does more than rearrange. */
function keyOfSketch(expr: Expr): string | undefined {
  if (expr.kind !== 'element' && expr.kind !== 'sequence') {
    const path = expr.kind === 'column' ? columnPathOf(expr.value, false) : columnPathOf(expr, false);
    return path && `${expr.kind === 'column' ? JSON.stringify(expr.name) : ''}[${path.key.length} ${path.key}]`;
  }
  const parts = operandsOf(expr).map(keyOfSketch);
  return parts.includes(undefined)
    ? undefined
    : `${expr.kind === 'element' ? JSON.stringify(expr.name) : ''}(${parts.join()})`;
}

function compileSketch(expr: Expr): Sketch {
  const column = columnOf(expr, false);
  if (column) return (batch, row) => column(batch).nodes(row);
  const valueIn = expr.kind === 'column' && columnOf(expr.value, false);
  if (valueIn) {
    return (batch, row) => {
      const nodes = valueIn(batch).nodes(row);
      return nodes.length === 0
        ? [{ name: { name: expr.name }, content: [] }]
        : nodes.map((node) => ({ column: expr.name, node }));
    };
  }
  const parts = operandsOf(expr).map(compileSketch);
  return (batch, row) => {
    const content = parts.flatMap((part) => part(batch, row));
    return expr.kind === 'element' ? [{ name: expr.name, content }] : content;
  };
}

function copiesIn(node: Sketched): Shape[] {
  return node instanceof Shape ? [node] : 'node' in node ? [node.node] : node.content.flatMap(copiesIn);
}

function outlineOf(node: Sketched): Outline {
  if ('node' in node) return renamed(node.node, node.column);
  return node instanceof Shape
    ? node.outline()
    : { kind: 'element', ...node.name, children: node.content.map(outlineOf) };
}

function layOut(results: readonly Sketched[]): Rearrangement | null {
  if (results.length !== 1) return null;
  const copies = copiesIn(results[0]);
  const inOrder = copies.toSorted((a, b) => a.order - b.order);
  const overlaps = inOrder.some((node, i) => i > 0 && node.order < inOrder[i - 1].order + nodesOf(inOrder[i - 1]));
  if (overlaps || copies.some(({ label }) => label.kind !== 'element')) return null;
  return { shape: shapeOf(outlineOf(results[0])), cells: cellsOf(copies) };
}

/**
 * The fast path for a result that only rearranges elements of its item: it is worked out once for each shape and all
 * queries that have it, and no value is copied. The function returns undefined for a batch that needs the general way.
 */
export function compileProjection(result: Expr): ((input: RowSelection) => Batch | undefined) | undefined {
  const key = partsOf(result) <= PARTS_MAX ? keyOfSketch(result) : undefined;
  if (key === undefined) return undefined;
  return projections.get(key, () => {
    const sketch = compileSketch(result);
    return createRearranger((batch, row) => layOut(sketch(batch, row)));
  });
}
