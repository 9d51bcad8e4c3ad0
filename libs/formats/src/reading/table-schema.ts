import type { Field, Outline, Shape } from '#batch';

function toField({ children = [], ...label }: Outline): Field {
  const byName = new Map(children.filter(({ kind }) => kind !== 'text').map((child) => [child.name, child]));
  return { ...label, children: [...byName.values()].map(toField) };
}

/** Returns the schema of a table whose rows all have this shape's fields. */
export function schemaOfTable(row: Shape): Field[] {
  return [toField(row.outline())];
}
