import type { Field, Outline, Shape } from '#batch';

function toField({ children = [], ...label }: Outline): Field {
  const byName = new Map(children.filter(({ kind }) => kind !== 'text').map((child) => [child.name, child]));
  return { ...label, children: [...byName.values()].map(toField) };
}

/** The schema of a table whose rows all have the fields of this one. */
export function schemaOfTable(row: Shape): Field[] {
  return [toField(row.outline())];
}
