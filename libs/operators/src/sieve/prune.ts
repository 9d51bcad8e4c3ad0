import { shapeOf, type Outline, type Shape } from '#batch';
import type { Sieve } from '#plan';
import { cellsOf, type Layout } from '../layout.js';

function nameOf({ label }: Shape): string | undefined {
  return label.kind === 'text' ? undefined : label.kind === 'attribute' ? `@${label.name}` : label.name;
}

/** Adds the nodes that are kept whole to `kept`. */
function pruneNode(node: Shape, columns: Sieve['columns'], kept: Shape[]): Outline {
  if (node.label.kind !== 'element' || columns.some((column) => column.length === 0)) {
    kept.push(node);
    return node.outline();
  }
  const children = node.children.flatMap((child) => {
    const name = nameOf(child);
    const below = columns.filter((column) => column[0] === name).map((column) => column.slice(1));
    return below.length > 0 ? [pruneNode(child, below, kept)] : [];
  });
  return { ...node.label, children };
}

/** An item with only these columns. One that has none of them keeps a child, since an empty item counts as missing. */
export function prune(item: Shape, columns: Sieve['columns']): Layout {
  const kept: Shape[] = [];
  let outline = pruneNode(item, columns, kept);
  if (outline.children?.length === 0) {
    const witness = item.children.find((child) => child.label.kind !== 'text');
    outline = {
      ...outline,
      children: (witness ? [witness] : item.children).map((child) => pruneNode(child, [], kept)),
    };
  }
  return { shape: shapeOf(outline), cells: cellsOf(kept) };
}
