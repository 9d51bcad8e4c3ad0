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
  type ValueDeclaration,
  type Label,
  type Shape,
} from '#batch';
import { groupBy } from '../core/group-by.js';

/** The type of strings that no schema declares, such as JSON's. Unlike declared ones, they may be read as numbers. */
export const UNDECLARED_TEXT = 'undeclared text';

/** Only this many members of a long list are looked at for their types. */
const ORIGINALS_MAX = 1000;

/** A node of the input. */
export interface InputNode {
  readonly shape: Shape;
  /** Looks at the values of an attribute or text without a declared type, and gives their type if they are numbers. */
  readonly probe: (leaf: Shape) => string | undefined;
  /** Whether the node is in a catalogue, whose values are the same for every item. */
  readonly isStored?: boolean;
}

/** What is known, without evaluating an expression, of the values or the nodes of one name that it may yield. */
export interface TypeInfo {
  /** The nodes' name. Values have none. */
  readonly name?: Pick<Label, 'kind' | 'name' | 'prefix' | 'uri'>;
  /** The column type of the values. Absent if neither the query nor the schema tells it. */
  readonly type?: string;
  /** The declared unit, UCD, frame and so on. */
  readonly declaration?: ValueDeclaration;
  /** All the values that there can be, if they are numbers in the query's text. */
  readonly constants?: readonly number[];
  /** Whether the query or the schema allows several, so that one or none are a list too. */
  readonly isList?: boolean;
  /** The input's nodes that these nodes are copied from, or that have these values. */
  readonly originals?: readonly InputNode[];
  /** The children of an element that the query builds. */
  readonly content?: readonly TypeInfo[];
  /** Whether this is a column of SQL, which has an empty element where there is no value. */
  readonly isColumn?: boolean;
  /** Whether this is an element whose text is the members of a list, with spaces between them. */
  readonly joinsList?: boolean;
}

/** A key that is equal for the names that share a key in JSON. */
export function keyOf(name: TypeInfo['name']): string {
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

function probedType({ shape: { leaf }, probe }: InputNode): string | undefined {
  return leaf && probe(leaf);
}

export function infoOf(original: InputNode): TypeInfo {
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

/** Fills in an undeclared type from the item's value, for a value that the result may lack though the item has it. */
export function probed(info: TypeInfo): TypeInfo {
  const original = info.originals?.[0];
  return info.type === undefined && original ? { ...info, type: probedType(original) } : info;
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

function agreedDeclaration(infos: readonly TypeInfo[]): ValueDeclaration {
  const agreed = Object.entries(infos.at(0)?.declaration ?? {}).filter(([key, value]) => {
    const text = JSON.stringify(value);
    return infos.every(({ declaration }) => JSON.stringify(declaration?.[key as keyof ValueDeclaration]) === text);
  });
  return Object.fromEntries(agreed);
}

/** Merges types into one that stands for any of them. It has the name of the first. */
export function merged(infos: readonly TypeInfo[]): TypeInfo {
  if (infos.length === 1) return infos[0];
  const varying = infos.filter(({ constants }) => constants === undefined);
  const types = varying.map(({ type }) => type);
  const constants = infos.flatMap((info) => info.constants ?? []);
  const contents = infos.flatMap(({ content }) => (content ? [content] : []));
  return {
    name: infos.at(0)?.name,
    type: mergedType(types, constants),
    declaration: agreedDeclaration(varying),
    constants: varying.length === 0 && constants.length > 0 ? constants : undefined,
    isList: infos.some(({ isList }) => isList),
    originals: infos.flatMap(({ originals = [] }) => originals).slice(0, ORIGINALS_MAX),
    content: contents.length > 0 ? alternatives(contents.flat()) : undefined,
    isColumn: infos.some(({ isColumn }) => isColumn),
    joinsList: infos.some(({ joinsList }) => joinsList),
  };
}

function groupsByName(infos: readonly TypeInfo[]): TypeInfo[][] {
  return [...groupBy(infos, ({ name }) => keyOf(name)).values()];
}

/** Merges the types of alternatives, which exclude each other, into one for each name. */
export function alternatives(infos: readonly TypeInfo[]): TypeInfo[] {
  return groupsByName(infos).map(merged);
}

/** Merges the types of parts that follow each other into one for each name. A name that comes twice is a list. */
export function succession(infos: readonly TypeInfo[]): TypeInfo[] {
  return groupsByName(infos).map((group) => (group.length > 1 ? { ...merged(group), isList: true } : group[0]));
}
