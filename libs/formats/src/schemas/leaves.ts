import type { Shape } from '#batch';
import { TEXT_FIELD } from '#plan';

function collect({ children, hasElements }: Shape, ownPath: string, prefix: string, found: Map<string, Shape[]>): void {
  for (const child of children) {
    const { kind, name } = child.label;
    if (kind === 'element') collect(child, prefix + name, `${prefix}${name}/`, found);
    else {
      const path = kind === 'attribute' ? `${prefix}@${name}` : hasElements ? prefix + TEXT_FIELD : ownPath;
      (found.get(path) ?? found.set(path, []).get(path))?.push(child);
    }
  }
}

/** Returns an item's attribute and text nodes by their path below it. Its own text has the item's name as path. */
export function leavesOf(item: Shape): Map<string, Shape[]> {
  const found = new Map<string, Shape[]>();
  collect(item, item.label.name, '', found);
  return found;
}
