import { checkColumns, isAttribute, type ItemType } from '../../typed/columns.js';
import { parseXsd, type XsdNode } from './xsd-node.js';
import { XsdTypes } from './xsd-types.js';

function descendants(node: XsdNode): XsdNode[] {
  return node.children.flatMap((child) => [child, ...descendants(child)]);
}

/** Returns the elements that no other contains or, without elements, the complex types that no other uses. */
function outermost(schema: XsdNode, { elements, types }: XsdTypes): XsdNode[] {
  const unused = (nodes: Iterable<XsdNode>, attributes: readonly string[]): XsdNode[] => {
    const used = new Set(descendants(schema).flatMap((node) => attributes.map((name) => node.reference(name))));
    return [...nodes].filter(({ name }) => !used.has(name));
  };
  const complex = [...types.values()].filter(({ tag }) => tag === 'complexType');
  const choices = [
    unused(elements.values(), ['ref']),
    [...elements.values()],
    unused(complex, ['type', 'base']),
    complex,
  ];
  return choices.find(({ length }) => length > 0) ?? schema.fail('the schema has no element and no complexType.');
}

function choose(schema: XsdNode, definitions: XsdTypes, stream = ''): XsdNode {
  const candidates = outermost(schema, definitions);
  const all = [...candidates, ...definitions.elements.values(), ...definitions.types.values()];
  const named =
    all.find(({ name }) => name === stream) ?? all.find(({ name }) => name.toLowerCase() === stream.toLowerCase());
  // A lone root element is always chosen, since a stream is often named after the items inside it.
  const isSettled = candidates.length === 1 && (candidates[0].tag === 'element' || !named);
  const names = candidates.map(({ name }) => `"${name}"`).join(', ');
  return (
    (isSettled ? candidates[0] : named) ?? schema.fail(`the schema has ${names}. Name the stream after one of them.`)
  );
}

/** Returns the items that an XML Schema describes. An element that only repeats one record is the root around them. */
export function readXsd(text: string, source: string, stream?: string): ItemType {
  const schema = parseXsd(text, source);
  const definitions = new XsdTypes(schema);
  const node = choose(schema, definitions, stream);
  const columns = definitions.valueOf(node).columns ?? node.fail(`"${node.name}" has no elements or attributes.`);
  const [first, second] = columns.filter((column) => !isAttribute(column));
  const item =
    node.tag === 'element' && first?.list && first.columns && !second
      ? { name: first.name, xmlRoot: node.name, columns: first.columns }
      : { name: node.name, columns };
  checkColumns(item.columns, (reason) => node.fail(reason));
  return item;
}
