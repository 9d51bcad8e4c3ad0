import { shapeOf, type Label, type Outline, type Shape } from '#batch';
import { VALUE_ELEMENT } from '#plan';
import { keyOf, merged, typeOfNode, UNDECLARED_TEXT, type TypeInfo } from './type-info.js';
import { TreeWalker } from './tree-walker.js';

/** No table has more columns than this. */
const PLACEHOLDERS_MAX = 10_000;

/** What an inferred type adds to the label of a node whose own type is `ownType`. */
export function declaredBy({ type, declaration = {} }: TypeInfo, ownType?: string): Partial<Label> {
  const stated = Object.entries(declaration).filter(([, value]) => value !== undefined);
  const isNews = type !== undefined && type !== ownType && type !== UNDECLARED_TEXT;
  return { ...Object.fromEntries(stated), ...(isNews && { columnType: type }) };
}

function isTelling({ type, isList, originals = [], content }: TypeInfo): boolean {
  return type !== undefined || isList === true || originals.length > 0 || content !== undefined;
}

/** Writes the inferred types of a result into its shape. The new shape has the same cells in the same order. */
class Conformer {
  readonly #walker = new TreeWalker();
  #placeholdersLeft = PLACEHOLDERS_MAX;

  node(node: Shape, info: TypeInfo, isList: boolean): Outline {
    const { label } = node;
    const isNull = info.isColumn && node.withPlaceholders.length === 0 && !label.listed && !label.array;
    if (isNull)
      return { ...label, ...declaredBy(info), array: isList || undefined, children: this.#placeholders(info) };
    const own = { ...label, ...declaredBy(info, typeOfNode(node)) };
    if (label.kind !== 'element') return info.joinsList ? { ...own, type: 'quoted' } : own;
    return {
      ...own,
      // The mark of an empty array is no member of a list.
      listed: (isList && (label.listed || !label.array)) || undefined,
      children: info.content ? this.#content(node, info) : node.outline().children,
    };
  }

  #content(parent: Shape, info: TypeInfo): Outline[] {
    const infos = this.#walker.children(info).filter(({ name }) => name?.kind !== 'text');
    const ranks = new Map(infos.map(({ name }, rank) => [keyOf(name), rank]));
    const present = new Set(parent.children.map(({ label }) => keyOf(label)));
    const outlines: Outline[] = [];
    let passed = 0;
    // Placeholders stand where the query has them, so that the order of keys and columns doesn't depend on the values.
    const addPlaceholdersUpTo = (rank: number): void => {
      for (; passed < rank; passed++) {
        const absent = infos[passed];
        if (!present.has(keyOf(absent.name)) && isTelling(absent)) outlines.push(...this.#placeholder(absent, 'array'));
      }
    };
    for (const child of parent.children) {
      const rank = ranks.get(keyOf(child.label));
      if (rank === undefined) {
        outlines.push(
          child.label.kind === 'text' && info.joinsList ? { ...child.label, type: 'quoted' } : child.outline(),
        );
        continue;
      }
      addPlaceholdersUpTo(rank);
      const own = infos[rank];
      // WXQuery's copy of one member of an array stays a member, where SQL's column is that member alone.
      outlines.push(this.node(child, own, own.isList === true || (!own.isColumn && child.label.listed === true)));
    }
    addPlaceholdersUpTo(infos.length);
    return outlines;
  }

  #placeholders(parent: TypeInfo): Outline[] {
    return this.#walker.children(parent).flatMap((child) => this.#placeholder(child, 'listed'));
  }

  /** An absent node's placeholder. A list is marked as empty (`array`), or as missing (`listed`) if its parent is. */
  #placeholder(info: TypeInfo, listMark: 'array' | 'listed'): Outline[] {
    const { name, isList } = info;
    if (name === undefined || name.kind === 'text' || this.#placeholdersLeft-- <= 0) return [];
    const mark = isList && name.kind === 'element' && { [listMark]: true };
    return [{ ...name, ...declaredBy(info), ...mark, placeholder: true, children: this.#placeholders(info) }];
  }
}

/** A result that is a value or an attribute is written as an element. */
function nameAsResult({ name }: TypeInfo): string {
  return name === undefined || name.kind === 'text' ? VALUE_ELEMENT : name.name;
}

/** Adds to a result's shape the types, lists and absent nodes that were inferred for what the query yields. */
export function conformed(result: Shape, infos: readonly TypeInfo[]): Shape {
  const { name, listed = false } = result.label;
  const candidates = infos.filter((info) => nameAsResult(info) === name);
  if (candidates.length === 0) return result;
  return shapeOf(new Conformer().node(result, merged(candidates), listed));
}
