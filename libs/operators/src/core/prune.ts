import { shapeOf, writtenName, type Label, type Outline, type Shape } from '#batch';
import type { Sieve } from '#plan';
import { cellsOf, type Rearrangement } from './rearrange.js';

function nameOf({ label }: Shape): string | undefined {
  return label.kind === 'text' ? undefined : writtenName(label);
}

/** Whether a path finds nothing in the item as it is spelt, but would if letter case were ignored. */
export function differsInCase(node: Shape, path: readonly string[]): boolean {
  if (path.length === 0) return false;
  const exact = node.children.filter((child) => nameOf(child) === path[0]);
  if (exact.length > 0) return exact.some((child) => differsInCase(child, path.slice(1)));
  return node.children.some((child) => nameOf(child)?.toLowerCase() === path[0].toLowerCase());
}

/** Whether the node at a path, or one below it, has a label that passes the test. */
export function declares(node: Shape, path: readonly string[], test: (label: Label) => boolean): boolean {
  if (path.length === 0) return test(node.label) || node.children.some((child) => declares(child, path, test));
  return node.children.some((child) => nameOf(child) === path[0] && declares(child, path.slice(1), test));
}

/** Cuts a node down to the columns, and adds the nodes that are kept whole to `kept`. */
function pruneNode(node: Shape, columns: Sieve['columns'], kept: Shape[]): Outline {
  if (node.label.kind !== 'element' || columns.some((column) => column.length === 0)) {
    if (!node.label.placeholder) kept.push(node);
    return node.outline();
  }
  const children = node.withPlaceholders.flatMap((child) => {
    const name = nameOf(child)?.toLowerCase();
    const below = columns.filter((column) => column[0].toLowerCase() === name).map((column) => column.slice(1));
    return below.length > 0 ? [pruneNode(child, below, kept)] : [];
  });
  return { ...node.label, children };
}

/**
 * Cuts an item down to these columns, in any letter case. An item that has none of them keeps one child, since an empty
 * item counts as missing.
 */
export function prune(item: Shape, columns: Sieve['columns']): Rearrangement {
  const kept: Shape[] = [];
  let outline = pruneNode(item, columns, kept);
  if (outline.children?.every((child) => child.placeholder)) {
    const witness = item.children.find((child) => child.label.kind !== 'text');
    const added = (witness ? [witness] : item.children).map((child) => pruneNode(child, [], kept));
    outline = { ...outline, children: [...outline.children, ...added] };
  }
  return { shape: shapeOf(outline), cells: cellsOf(kept) };
}
