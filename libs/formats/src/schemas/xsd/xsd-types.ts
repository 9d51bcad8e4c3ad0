import { suggest } from '#common';
import { COLUMN_LIMITS, TEXT_FIELD, type ColumnSpec } from '#plan';
import { BUILT_IN_TYPES, builtInType } from './built-in-types.js';
import type { XsdNode } from './xsd-node.js';

const GROUPS = ['sequence', 'all', 'choice'];
const FACETS = `enumeration pattern length minLength maxLength whiteSpace totalDigits fractionDigits
  minInclusive maxInclusive minExclusive maxExclusive`.split(/\s+/);
/** The limit on how deeply elements and types may nest. */
const OPEN_MAX = 200;

/** The properties of a column that its type decides. */
type ValueSpec = Omit<ColumnSpec, 'name' | 'list' | 'required'>;

function occurrences(node: XsdNode, attribute: 'minOccurs' | 'maxOccurs'): number {
  const text = node.attributes.get(attribute) ?? '1';
  if (attribute === 'maxOccurs' && (text === 'unbounded' || text === '*')) return Infinity;
  return /^\d+$/.test(text) ? Number(text) : node.fail(`${attribute} can't be "${text}".`);
}

function annotated(value: ValueSpec, node: XsdNode): ValueSpec {
  const unit = node.info('unit');
  const ucd = node.info('ucd');
  return { ...value, ...(unit && { unit }), ...(ucd && { ucd }) };
}

/** Turns the declarations of one XML Schema document into columns. */
export class XsdTypes {
  readonly elements = new Map<string, XsdNode>();
  readonly types = new Map<string, XsdNode>();
  readonly #attributes = new Map<string, XsdNode>();
  readonly #open = new Set<XsdNode>();
  #count = 0;

  constructor(schema: XsdNode) {
    for (const node of schema.content('element', 'attribute', 'complexType', 'simpleType')) {
      const known = node.tag === 'element' ? this.elements : node.tag === 'attribute' ? this.#attributes : this.types;
      if (known.has(node.name)) node.fail(`"${node.name}" is defined twice.`);
      known.set(node.name, node);
    }
  }

  /** Returns the type of the values that an element, an attribute or a named type holds. */
  valueOf(node: XsdNode): ValueSpec {
    if (this.#open.has(node)) node.fail(`"${node.name}" contains itself, which is not supported.`);
    if (this.#open.add(node).size > OPEN_MAX) node.fail('the types nest too deeply.');
    const value = node.tag === 'complexType' ? this.#complex(node) : this.#simple(node);
    this.#open.delete(node);
    return annotated(value, node);
  }

  #simple(node: XsdNode): ValueSpec {
    if (node.tag === 'simpleType') {
      const restriction = node.content('restriction').at(0) ?? node.fail('<simpleType> needs a <restriction>.');
      const inner = restriction.content('simpleType', ...FACETS).find(({ tag }) => tag === 'simpleType');
      return inner ? this.valueOf(inner) : this.#named(restriction, 'base');
    }
    const inner = node.without('default', 'fixed', 'substitutionGroup').content('complexType', 'simpleType').at(0);
    if (inner) return this.valueOf(inner);
    return node.tag === 'attribute' && !node.attributes.has('type') ? { type: 'text' } : this.#named(node, 'type');
  }

  #named(node: XsdNode, attribute: 'type' | 'base'): ValueSpec {
    const name = node.reference(attribute) ?? node.fail(`this <${node.tag}> needs a ${attribute}.`);
    const own = this.types.get(name);
    const builtIn = node.namesBuiltIn ? builtInType(name) : undefined;
    const value = builtIn ?? (own && this.valueOf(own));
    const hint = (): string => suggest(name, node.namesBuiltIn ? BUILT_IN_TYPES.keys() : this.types.keys());
    if (value) return value;
    if (node.namesBuiltIn) return node.fail(`the type "${name}" is not supported.${hint()}`);
    return node.fail(
      `the type "${name}" is not defined.${builtInType(name) ? " It lacks XML Schema's prefix." : hint()}`,
    );
  }

  #complex(node: XsdNode): ValueSpec {
    if (node.is('mixed')) node.fail('mixed content is not supported.');
    const columns = node
      .content('element', 'attribute', 'simpleContent', ...GROUPS)
      .flatMap((part) => this.#columns(part));
    const twice = columns.find((column, index) => columns.findIndex(({ name }) => name === column.name) < index);
    if (twice) node.fail(`this type has "${twice.name}" twice.`);
    if (columns.length === 0) node.fail('a type without elements or attributes is not supported.');
    const [{ name, type, hex, unit, ucd }] = columns;
    return columns.length === 1 && name === TEXT_FIELD ? { type, hex, unit, ucd } : { type: 'record', columns };
  }

  #columns(node: XsdNode): ColumnSpec[] {
    if (node.tag === 'simpleContent') return this.#textWithAttributes(node);
    const least = occurrences(node, 'minOccurs');
    const most = occurrences(node, 'maxOccurs');
    if (most === 0 || node.attributes.get('use') === 'prohibited') return [];
    if (!GROUPS.includes(node.tag)) return [this.#column(node, least > 0, most > 1)];
    const parts = node.content('element', ...GROUPS);
    const columns = parts.flatMap((part) => this.#columns(part));
    if (most > 1 && columns.length > 1)
      node.fail(`a repeated <${node.tag}> of several elements is not supported. Put them inside one element.`);
    const isSure = least > 0 && (node.tag !== 'choice' || parts.length === 1);
    return columns.map((column) => ({ ...column, list: column.list || most > 1, required: column.required && isSure }));
  }

  #column(use: XsdNode, isSure: boolean, list: boolean): ColumnSpec {
    if (++this.#count > COLUMN_LIMITS.count + 1) use.fail(`there are more than ${COLUMN_LIMITS.count} columns.`);
    const isElement = use.tag === 'element';
    const reference = use.without('default', 'fixed').reference('ref');
    const known = isElement ? this.elements : this.#attributes;
    const node = reference === undefined ? use : known.get(reference);
    if (!node)
      return use.fail(`the ${use.tag} "${reference}" is not defined.${suggest(reference ?? '', known.keys())}`);
    return {
      name: isElement ? node.name : `@${node.name}`,
      ...annotated(this.valueOf(node), use),
      list,
      required: isElement ? isSure && !node.is('nillable') : use.attributes.get('use') === 'required',
    };
  }

  #textWithAttributes(node: XsdNode): ColumnSpec[] {
    const extension = node.content('extension').at(0) ?? node.fail('<simpleContent> needs an <extension>.');
    const base = this.#named(extension, 'base');
    const attributes = extension.content('attribute').flatMap((attribute) => this.#columns(attribute));
    return [...(base.columns ?? [{ name: TEXT_FIELD, ...base }]), ...attributes];
  }
}
