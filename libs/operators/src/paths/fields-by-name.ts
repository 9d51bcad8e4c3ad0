import type { Field } from '#batch';
import { groupBy } from '../core/group-by.js';

/** With fewer fields than this, going through them is quicker than looking them up. */
const INDEXED_FIELDS_MIN = 8;

/** A stream's list of fields only grows, so its length tells whether an index is up to date. */
const indexes = new WeakMap<readonly Field[], { readonly length: number; readonly byStem: Map<string, Field[]> }>();

function stemOf(name: string): string {
  return name.toLowerCase().replace(/#.*/s, '');
}

/** Narrows fields down to those that may have this name: in any case, or with the number of a repeated name. */
export function fieldsNamedLike(name: string | undefined, fields: readonly Field[]): readonly Field[] {
  if (name === undefined || fields.length < INDEXED_FIELDS_MIN) return fields;
  let index = indexes.get(fields);
  if (index?.length !== fields.length) {
    index = { length: fields.length, byStem: groupBy(fields, (field) => stemOf(field.name)) };
    indexes.set(fields, index);
  }
  return index.byStem.get(stemOf(name)) ?? [];
}
