import type { Field, Label } from '#batch';
import { INPUT_LIMITS } from '../../limits.js';
import { labelOfField, labelOfItem, UNNAMED } from './labels.js';
import type { AvroType } from './types.js';

/** Reused types can make more paths than the schema has bytes. Past this many fields, any child is allowed. */
const FIELDS_MAX = 5000;

/** Returns the paths that items of this type can have. */
export function fieldOf(root: AvroType): Field {
  const above = new Set<AvroType>();
  let count = 0;

  function childOf(parent: Field, label: Label): Field {
    const known = parent.children.find(({ name, kind }) => name === label.name && kind === label.kind);
    if (known) return known;
    parent.children.push({ ...label, children: [] });
    return parent.children[parent.children.length - 1];
  }

  /** `isMember` means that the field is an array's member or the item, so an array in it gets its own children. */
  function fill(field: Field, type: AvroType, isMember: boolean): void {
    if (type.scalar) return;
    if (type.encoding === 'map' || above.has(type) || above.size > INPUT_LIMITS.nesting) {
      field.open = true;
      return;
    }
    above.add(type);
    for (const [index, part] of type.parts.entries()) {
      if (++count > FIELDS_MAX) {
        field.open = true;
        break;
      }
      if (type.encoding === 'record') fill(childOf(field, labelOfField(type, index)), part, false);
      else if (type.encoding === 'union') fill(field, part, isMember);
      else fill(Object.assign(isMember ? childOf(field, UNNAMED) : field, { listed: true }), part, true);
    }
    above.delete(type);
  }

  const item: Field = { ...labelOfItem(root), children: [] };
  fill(item, root, true);
  return item;
}
