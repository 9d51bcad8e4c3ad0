/** A field's text; in NDJSON, a `bare` one is written without quotes. Null is an empty element or JSON's null. */
export type Cell = { readonly text: string; readonly bare: boolean } | null;

export interface Fields {
  readonly [name: string]: Cell | readonly Cell[] | readonly Fields[] | undefined;
}

export type ItemFormat = 'xml' | 'ndjson' | 'avro';

export function isCell(member: Cell | Fields): member is Cell {
  return member === null || typeof member.text === 'string';
}

/** A field's members, whether it is absent, single or repeated. */
export function membersOf(fields: Fields, name: string): (Cell | Fields)[] {
  return fields[name] === undefined ? [] : [fields[name]].flat();
}

export function element(name: string, content: string, attributes = ''): string {
  return content === '' ? `<${name}${attributes}/>` : `<${name}${attributes}>${content}</${name}>`;
}

function toXml(name: string, member: Cell | Fields): string {
  if (isCell(member)) return element(name, member?.text ?? '');
  const children = Object.keys(member).flatMap((key) => membersOf(member, key).map((child) => toXml(key, child)));
  return element(name, children.join(''));
}

function toJson(member: Fields[string] | Fields): string {
  if (Array.isArray(member)) return `[${member.map(toJson).join(',')}]`;
  const single = member as Cell | Fields;
  if (isCell(single)) return single?.bare ? single.text : JSON.stringify(single?.text ?? null);
  const present = Object.entries(single).filter(([, value]) => value !== undefined);
  return `{${present.map(([key, value]) => `"${key}":${toJson(value)}`).join(',')}}`;
}

export function printItems(items: readonly Fields[], format: ItemFormat): string {
  if (format === 'ndjson') return items.map((item) => `${toJson(item)}\n`).join('');
  return `<photons>\n${items.map((item) => `${toXml('photon', item)}\n`).join('')}</photons>\n`;
}
