import { shapeOf, type Label, type Outline, type Shape } from '#batch';
import { VALUE_ELEMENT } from '#plan';
import { keyOf, merged, typeOfNode, UNDECLARED_TEXT, type Piece } from './piece.js';
import { TreeWalker } from './tree-walker.js';

/** No table has more columns. */
const PLACEHOLDERS_MAX = 10_000;

/** What a piece adds to the label of a node that has this type of its own. */
export function declaredBy({ type, declaration = {} }: Piece, ownType?: string): Partial<Label> {
  const stated = Object.entries(declaration).filter(([, value]) => value !== undefined);
  const isNews = type !== undefined && type !== ownType && type !== UNDECLARED_TEXT;
  return { ...Object.fromEntries(stated), ...(isNews && { columnType: type }) };
}

function isTelling({ type, isList, originals = [], content }: Piece): boolean {
  return type !== undefined || isList === true || originals.length > 0 || content !== undefined;
}

/** Writes what is known of a result into its shape. The new shape has the same cells in the same order. */
class Conformer {
  readonly #walker = new TreeWalker();
  #placeholdersLeft = PLACEHOLDERS_MAX;

  node(node: Shape, piece: Piece, isList: boolean): Outline {
    const { label } = node;
    const isNull = piece.isColumn && node.withPlaceholders.length === 0 && !label.listed && !label.array;
    if (isNull)
      return { ...label, ...declaredBy(piece), array: isList || undefined, children: this.#placeholders(piece) };
    const own = { ...label, ...declaredBy(piece, typeOfNode(node)) };
    if (label.kind !== 'element') return piece.joinsList ? { ...own, type: 'quoted' } : own;
    return {
      ...own,
      // The mark of an empty array is no member of a list.
      listed: (isList && (label.listed || !label.array)) || undefined,
      children: piece.content ? this.#content(node, piece) : node.outline().children,
    };
  }

  #content(parent: Shape, piece: Piece): Outline[] {
    const pieces = this.#walker.children(piece).filter(({ name }) => name?.kind !== 'text');
    const ranks = new Map(pieces.map(({ name }, rank) => [keyOf(name), rank]));
    const present = new Set(parent.children.map(({ label }) => keyOf(label)));
    const outlines: Outline[] = [];
    let passed = 0;
    // Placeholders stand where the query has them, so that the order of keys and columns doesn't depend on the values.
    const addPlaceholdersUpTo = (rank: number): void => {
      for (; passed < rank; passed++) {
        const absent = pieces[passed];
        if (!present.has(keyOf(absent.name)) && isTelling(absent)) outlines.push(...this.#placeholder(absent, 'array'));
      }
    };
    for (const child of parent.children) {
      const rank = ranks.get(keyOf(child.label));
      if (rank === undefined) {
        outlines.push(
          child.label.kind === 'text' && piece.joinsList ? { ...child.label, type: 'quoted' } : child.outline(),
        );
        continue;
      }
      addPlaceholdersUpTo(rank);
      const own = pieces[rank];
      // WXQuery's copy of one member of an array stays a member, where SQL's column is that member alone.
      outlines.push(this.node(child, own, own.isList === true || (!own.isColumn && child.label.listed === true)));
    }
    addPlaceholdersUpTo(pieces.length);
    return outlines;
  }

  #placeholders(parent: Piece): Outline[] {
    return this.#walker.children(parent).flatMap((child) => this.#placeholder(child, 'listed'));
  }

  /** A list that an element lacks is empty (`array`). One inside something that is missing is missing too (`listed`). */
  #placeholder(piece: Piece, listMark: 'array' | 'listed'): Outline[] {
    const { name, isList } = piece;
    if (name === undefined || name.kind === 'text' || this.#placeholdersLeft-- <= 0) return [];
    const mark = isList && name.kind === 'element' && { [listMark]: true };
    return [{ ...name, ...declaredBy(piece), ...mark, placeholder: true, children: this.#placeholders(piece) }];
  }
}

/** A result that is a value or an attribute is written as an element. */
function nameAsResult({ name }: Piece): string {
  return name === undefined || name.kind === 'text' ? VALUE_ELEMENT : name.name;
}

/** The shape of a result, with the types, lists and absent nodes of the pieces that the query may yield. */
export function conformed(result: Shape, pieces: readonly Piece[]): Shape {
  const { name, listed = false } = result.label;
  const candidates = pieces.filter((piece) => nameAsResult(piece) === name);
  if (candidates.length === 0) return result;
  return shapeOf(new Conformer().node(result, merged(candidates), listed));
}
