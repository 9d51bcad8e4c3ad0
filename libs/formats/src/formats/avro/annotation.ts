import type { Label } from '#batch';

/** What a typed stream's schema adds to a record or a field, under the key "starglobe". `name` is the column's. */
export type Annotation = Pick<
  Label,
  'name' | 'unit' | 'ucd' | 'xmlRoot' | 'coordinateSystem' | 'timeSystem' | 'xtype' | 'dates'
>;

const DATE_ORDERS = ['day-first', 'month-first', 'unknown'] as const;

/** Picks the members with these keys that are strings. Others are ignored, since anyone may have written them. */
function textsIn<Key extends string>(json: unknown, keys: readonly Key[]): Partial<Record<Key, string>> {
  const members = (json ?? {}) as Record<string, unknown>;
  const entries = keys.flatMap((key) => (typeof members[key] === 'string' ? [[key, members[key]] as const] : []));
  return Object.fromEntries(entries) as Partial<Record<Key, string>>;
}

export function readAnnotation(name: string, json: Readonly<Record<string, unknown>>): Annotation {
  const { system, ...dated } = textsIn(json.coordinateSystem, ['system', 'equinox', 'epoch']);
  const timeSystem = textsIn(json.timeSystem, ['timeorigin', 'timescale', 'refposition']);
  return {
    name,
    ...textsIn(json, ['unit', 'ucd', 'xmlRoot', 'xtype']),
    coordinateSystem: system === undefined ? undefined : { system, ...dated },
    timeSystem: Object.keys(timeSystem).length > 0 ? timeSystem : undefined,
    dates: DATE_ORDERS.find((order) => order === json.dates),
  };
}
