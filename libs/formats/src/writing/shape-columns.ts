import { columnTypeOf, typeOfParts, type Cells, type Shape } from '#batch';
import { TEXT_FIELD } from '#plan';
import { jsonOf } from '../text/json-text.js';

/** What the results of one shape have in a column of a table. */
export interface ShapeColumn {
  /** The attribute and text nodes that hold the column's values. */
  readonly leaves: Shape[];
  /** The empty elements and placeholders at the column's path. They have no values, but may declare a type. */
  readonly blanks: Shape[];
  isList: boolean;
  /** Whether a column without leaves is an empty list rather than a missing value. */
  isInEmptyList: boolean;
}

interface ListContext {
  readonly isList: boolean;
  readonly isInEmptyList: boolean;
}

/** Returns a result's columns by their paths below it. The result's own text has the result's name as its path. */
export function columnsOf(result: Shape): Map<string, ShapeColumn> {
  const columns = new Map<string, ShapeColumn>();

  function add(path: string, node: Shape, { isList, isInEmptyList }: ListContext): void {
    const column = columns.get(path) ?? { leaves: [], blanks: [], isList, isInEmptyList };
    const isBlank = node.label.kind === 'element' || node.label.placeholder;
    (isBlank ? column.blanks : column.leaves).push(node);
    column.isList ||= isList || column.leaves.length > 1;
    column.isInEmptyList ||= isInEmptyList;
    columns.set(path, column);
  }

  function visit(element: Shape, ownPath: string, prefix: string, outer: ListContext): void {
    const { label, withPlaceholders, hasElements } = element;
    const isEmptyList = label.array === true && element.children.length === 0;
    // A result that was a member of a list is no list itself.
    const isMember = label.listed === true && element !== result;
    const own = { isList: outer.isList || isEmptyList || isMember, isInEmptyList: outer.isInEmptyList || isEmptyList };
    for (const child of withPlaceholders) {
      const { kind, name } = child.label;
      if (kind === 'element') visit(child, prefix + name, `${prefix}${name}/`, own);
      else add(kind === 'attribute' ? `${prefix}@${name}` : hasElements ? prefix + TEXT_FIELD : ownPath, child, own);
    }
    if (withPlaceholders.some((child) => child.label.kind !== 'attribute')) return;
    if (typeOfParts(label.declared)) for (const part of ['re', 'im']) add(prefix + part, element, own);
    else if (withPlaceholders.length === 0 || columnTypeOf(element)) add(ownPath, element, own);
  }

  visit(result, result.label.name, '', { isList: false, isInEmptyList: false });
  return columns;
}

/** Writes a list as a JSON array, for formats that have only text. */
export function jsonArrayOf(leaves: readonly Pick<Shape, 'firstCell' | 'type'>[], cells: Cells, base: number): string {
  return `[${leaves.map(({ firstCell, type }) => jsonOf(cells.text(base, firstCell), type)).join(',')}]`;
}
