import type { Field } from '#batch';
import { InputError } from '../../reading/input-error.js';

const DTD_CHARACTERS_MAX = 1_000_000;
const EXPANSIONS_MAX = 10;
const QUOTED = `"[^"]*"|'[^']*'`;
const ATTRIBUTE = new RegExp(
  String.raw`(?<!\S)([^\s(]+)\s+(?:NOTATION\s*)?(?:\([^()]*\)|\w+)\s+(?:#REQUIRED|#IMPLIED|(?:#FIXED\s+)?(?:${QUOTED}))`,
  'g',
);
const COMMENT_OR_ENTITY = new RegExp(String.raw`<!--.*?(?:-->|$)|<!ENTITY\s+%\s+(\S+)\s+(${QUOTED})`, 'gs');

interface DtdDeclaration {
  readonly keyword: string;
  readonly name: string;
  readonly body: string;
}

function localName(name: string): string {
  return name.slice(name.indexOf(':') + 1);
}

/** Returns the parameter entities. A name's first one counts, and loses its line breaks to keep line numbers true. */
function entitiesOf(dtd: string): Map<string, string> {
  const declared = [...dtd.matchAll(COMMENT_OR_ENTITY)].filter(([, name]) => name !== undefined).reverse();
  return new Map(declared.map(([, name, quoted]) => [name, quoted.slice(1, -1).replaceAll('\n', ' ')]));
}

/** Replaces the parameter entities that the DTD itself defines. Nothing is ever loaded from elsewhere. */
function expandEntities(dtd: string, source: string): string {
  const refuse = (): never => {
    throw new InputError(
      `the DTD is longer than the limit of ${DTD_CHARACTERS_MAX} characters, with its entities written out.`,
      { source },
    );
  };
  let size = dtd.length > DTD_CHARACTERS_MAX ? refuse() : dtd.length;
  const entities = entitiesOf(dtd);
  for (let round = 0; round < EXPANSIONS_MAX; round++) {
    dtd = dtd.replace(/%([\w.:-]+);/g, (reference, name: string) => {
      const text = entities.get(name) ?? reference;
      size += text.length - reference.length;
      return size > DTD_CHARACTERS_MAX ? refuse() : text;
    });
  }
  return dtd;
}

function readDeclarations(text: string, source: string): DtdDeclaration[] {
  const dtd = expandEntities(text, source);
  const next = new RegExp(
    String.raw`\s+|<!--.*?-->|<\?.*?\?>|%[\w.:-]+;|<!(ELEMENT|ATTLIST|ENTITY|NOTATION)\s+([^\s>(]+)(?=[\s>(])((?:[^<>"']|${QUOTED})*)>`,
    'sy',
  );
  const declarations: DtdDeclaration[] = [];
  for (let at = 0; at < dtd.length; at = next.lastIndex) {
    const found = next.exec(dtd);
    if (!found) {
      const excerpt = JSON.stringify(dtd.slice(at, at + 40).split('\n')[0]);
      throw new InputError(`expected a DTD declaration such as <!ELEMENT name (...)>, but found ${excerpt}.`, {
        source,
        line: dtd.slice(0, at).split('\n').length,
      });
    }
    if (found[1]) declarations.push({ keyword: found[1], name: localName(found[2]), body: found[3] });
  }
  return declarations;
}

/** Returns the elements by name, in their order. An element that is only mentioned may have any content. */
function elementsOf(declarations: readonly DtdDeclaration[]): Map<string, Field> {
  const declared = declarations.filter(({ keyword }) => keyword === 'ELEMENT');
  const elements = new Map<string, Field>(
    declared.map(({ name, body }) => [name, { kind: 'element', name, children: [], open: /^\s*ANY\s*$|%/.test(body) }]),
  );
  for (const { name, body } of declared.filter(({ body }) => body.includes('('))) {
    const words = body.match(/[^\s(),|?*+]+/g)?.filter((word) => word !== '#PCDATA');
    const { children } = elements.get(name) as Field;
    for (const child of new Set(words?.map(localName)))
      children.push(elements.get(child) ?? { kind: 'element', name: child, children: [], open: true });
  }
  for (const { name, body } of declarations.filter(({ keyword }) => keyword === 'ATTLIST')) {
    for (const [, attribute] of body.matchAll(ATTRIBUTE))
      elements.get(name)?.children.push({ kind: 'attribute', name: localName(attribute), children: [] });
  }
  return elements;
}

function itemsOf(root: Field | undefined): Field[] {
  if (!root || root.open) return [];
  return root.children.filter(({ kind }) => kind === 'element').map((item) => ({ ...item, xmlRoot: root.name }));
}

/** Returns the items that a DTD allows. Its root is the first element that no other contains. */
export function schemaOfDtd(dtd: string, source: string): Field[] {
  const elements = [...elementsOf(readDeclarations(dtd, source)).values()];
  const contained = new Set(elements.flatMap((element) => element.children));
  const items = itemsOf(elements.find((element) => !contained.has(element)) ?? elements[0]);
  if (items.length > 0) return items;
  throw new InputError('the DTD declares no root with items, as in <!ELEMENT photons (photon)*>.', { source });
}

/** Returns the schema in a DOCTYPE, if that declares the root and names no external DTD, which could add to it. */
export function schemaOfDoctype(doctype: string, source: string): Field[] | undefined {
  const [, root, subset] = /^\s*([^\s[]+)\s*\[(.*)\]\s*$/s.exec(doctype) ?? [];
  const items =
    subset === undefined
      ? []
      : itemsOf(elementsOf(readDeclarations(subset, `${source}, DOCTYPE`)).get(localName(root)));
  return items.length > 0 ? items : undefined;
}
