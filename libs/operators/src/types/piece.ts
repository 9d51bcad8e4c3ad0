import {
  ANY_NUMBER,
  columnTypeOf,
  commonType,
  declarationIn,
  declarationOf,
  digitsOfDecimal,
  formatFloat32,
  isFloatType,
  isNumberType,
  unscaled,
  writtenName,
  type Declaration,
  type Label,
  type Shape,
} from '#batch';
import { groupBy } from '../group-by.js';

/** The type of strings that no schema declares, such as JSON's. Unlike a declared string, one may be read as a number. */
export const UNDECLARED_TEXT = 'undeclared text';

/** Of the members of a longer list, only the first tell what they are like. */
const ORIGINALS_MAX = 1000;

/** A node of the input. */
export interface Original {
  readonly shape: Shape;
  /** The type that the values of an attribute or text without a declared type turn out to have, if they are numbers. */
  readonly probe: (leaf: Shape) => string | undefined;
  /** The node is in a catalogue, whose values are the same for every item. */
  readonly isStored?: boolean;
}

/** What is known, without evaluating it, of the values or of the nodes of one name that an expression may yield. */
export interface Piece {
  /** Absent for values. */
  readonly name?: Pick<Label, 'kind' | 'name' | 'prefix' | 'uri'>;
  /** The column type of the values. Absent if neither the query nor the schema tells it. */
  readonly type?: string;
  /** The unit and the like. */
  readonly declaration?: Declaration;
  /** All the values that there can be, if they are numbers in the query's text. */
  readonly constants?: readonly number[];
  /** The query or the schema allows several, so one or none are a list too. */
  readonly isList?: boolean;
  /** The nodes that it is copied from, or whose values it is. */
  readonly originals?: readonly Original[];
  /** The children of an element that the query builds. */
  readonly content?: readonly Piece[];
  /** It is a column of SQL, which has an empty element where there is no value. */
  readonly isColumn?: boolean;
  /** It is an element whose text is the members of a list, with spaces between them. */
  readonly joinsList?: boolean;
}

/** Equal for pieces and nodes that share a key in JSON. */
export function keyOf(name: Piece['name']): string {
  return name === undefined || name.kind === 'text' ? '' : `/${writtenName(name)}`;
}

/** The type that a node has without a look at its value. */
export function typeOfNode(node: Shape): string | undefined {
  const type = columnTypeOf(node);
  if (type !== undefined) return type;
  const valueType = node.leaf?.type;
  if (valueType === 'boolean') return valueType;
  return valueType === 'quoted' || valueType === 'string' ? UNDECLARED_TEXT : undefined;
}

function probedType({ shape: { leaf }, probe }: Original): string | undefined {
  return leaf && probe(leaf);
}

export function pieceOf(original: Original): Piece {
  const { shape, isStored } = original;
  const { kind, name, prefix, uri, listed, array } = shape.label;
  return {
    name: { kind, name, prefix, uri },
    type: typeOfNode(shape) ?? (isStored ? probedType(original) : undefined),
    declaration: { ...declarationIn(declarationOf(shape)), declared: undefined },
    isList: listed === true || (array === true && shape.children.length === 0),
    originals: [original],
  };
}

/** For a value that the result may lack although the item has it. If no type is declared, the item's value gives one. */
export function probed(piece: Piece): Piece {
  const original = piece.originals?.[0];
  return piece.type === undefined && original ? { ...piece, type: probedType(original) } : piece;
}

export function typeOfConstants(constants: readonly number[]): string {
  return constants.every(Number.isSafeInteger) ? 'int64' : 'float64';
}

function commonTypeOf(types: readonly (string | undefined)[]): string | undefined {
  const known = [...new Set(types)].filter((type) => type !== undefined);
  if (known.length === 0) return undefined;
  const type = known.reduce(commonType);
  if (!types.includes(undefined) || type === 'string' || type === UNDECLARED_TEXT) return type;
  return isNumberType(type) ? ANY_NUMBER : undefined;
}

/** A constant takes the type of the floats or decimals beside it, as in coalesce(magnitude, 99). */
function mergedType(types: readonly (string | undefined)[], constants: readonly number[]): string | undefined {
  const type = commonTypeOf(types);
  if (constants.length === 0) return type;
  const digits = digitsOfDecimal(type);
  if (digits && constants.every((value) => unscaled(String(value), digits) !== undefined)) return type;
  if (!isFloatType(type)) return commonTypeOf([...types, typeOfConstants(constants)]);
  const areFloat32 = constants.every((value) => Number(formatFloat32(Math.fround(value))) === value);
  return areFloat32 ? type : 'float64';
}

function agreedDeclaration(pieces: readonly Piece[]): Declaration {
  const agreed = Object.entries(pieces.at(0)?.declaration ?? {}).filter(([key, value]) => {
    const text = JSON.stringify(value);
    return pieces.every(({ declaration }) => JSON.stringify(declaration?.[key as keyof Declaration]) === text);
  });
  return Object.fromEntries(agreed);
}

/** One piece that stands for any of these. It has the name of the first. */
export function merged(pieces: readonly Piece[]): Piece {
  if (pieces.length === 1) return pieces[0];
  const varying = pieces.filter(({ constants }) => constants === undefined);
  const types = varying.map(({ type }) => type);
  const constants = pieces.flatMap((piece) => piece.constants ?? []);
  const contents = pieces.flatMap(({ content }) => (content ? [content] : []));
  return {
    name: pieces.at(0)?.name,
    type: mergedType(types, constants),
    declaration: agreedDeclaration(varying),
    constants: varying.length === 0 && constants.length > 0 ? constants : undefined,
    isList: pieces.some(({ isList }) => isList),
    originals: pieces.flatMap(({ originals = [] }) => originals).slice(0, ORIGINALS_MAX),
    content: contents.length > 0 ? alternatives(contents.flat()) : undefined,
    isColumn: pieces.some(({ isColumn }) => isColumn),
    joinsList: pieces.some(({ joinsList }) => joinsList),
  };
}

function groupsByName(pieces: readonly Piece[]): Piece[][] {
  return [...groupBy(pieces, ({ name }) => keyOf(name)).values()];
}

/** A piece for each name, of pieces that exclude each other. */
export function alternatives(pieces: readonly Piece[]): Piece[] {
  return groupsByName(pieces).map(merged);
}

/** A piece for each name, of pieces that follow each other. A name that comes twice is a list. */
export function succession(pieces: readonly Piece[]): Piece[] {
  return groupsByName(pieces).map((group) => (group.length > 1 ? { ...merged(group), isList: true } : group[0]));
}
