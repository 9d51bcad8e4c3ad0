import { writtenName, type Shape } from '#batch';
import { suggest } from '#common';
import { TEXT_FIELD, type ColumnSpec } from '#plan';

const SCHEMA_INSTANCE = 'http://www.w3.org/2001/XMLSchema-instance';
/** A table names a nested field by its path. */
const PATH = /^([^/.]+)[/.](.+)$/s;

/** Thrown for an item that doesn't fit its stream's columns. The catcher adds the place. */
export class ColumnMismatch extends Error {}

/** Where the items of one shape have a record's fields. */
export interface RecordBinding {
  /** The bindings in the order of the columns. */
  readonly fields: readonly ColumnBinding[];
  /** A value in the record's own place that no column takes. It has to be a missing value, such as JSON's null. */
  readonly stray?: Shape;
}

/** Where the items of one shape have a column's values. Both lists are empty if they lack the column. */
export interface ColumnBinding {
  readonly column: ColumnSpec;
  readonly path: string;
  /** The nodes that name the column. */
  readonly nodes: readonly Shape[];
  readonly records: readonly RecordBinding[];
}

/** A node, with the name that it has in JSON or CSV. */
type NamedNode = readonly [key: string, node: Shape];

function entriesOf({ children }: Shape): NamedNode[] {
  return children
    .filter(({ label }) => label.uri !== SCHEMA_INSTANCE)
    .map((child) => [child.label.kind === 'text' ? TEXT_FIELD : writtenName(child.label), child]);
}

function folded(name: string): string {
  return name.replace(/^@/, '').toLowerCase();
}

function findColumn(columns: readonly ColumnSpec[], key: string, prefix: string): ColumnSpec | undefined {
  const exact = columns.find(({ name }) => name === key);
  const [first, second] = exact ? [exact] : columns.filter(({ name }) => folded(name) === folded(key));
  if (!second) return first;
  throw new ColumnMismatch(`"${prefix}${key}" may be "${first.name}" or "${second.name}". Write it as it is declared.`);
}

/** The nodes of one column: those that name it, and those that name a path into it. */
interface ColumnNodes {
  key?: string;
  readonly nodes: Shape[];
  readonly inside: NamedNode[];
}

function sortEntries(
  columns: readonly ColumnSpec[],
  entries: readonly NamedNode[],
  prefix: string,
): Map<ColumnSpec, ColumnNodes> {
  const byColumn = new Map(columns.map((column): [ColumnSpec, ColumnNodes] => [column, { nodes: [], inside: [] }]));
  const byKey = new Map<string, ColumnNodes>();
  for (const [key, node] of entries) {
    let found = byKey.get(key);
    if (!found) {
      const column = findColumn(columns, key, prefix);
      const [, head, rest] = (column ? undefined : PATH.exec(key)) ?? [];
      const owner = column ?? (head === undefined ? undefined : findColumn(columns, head, prefix));
      found = owner && (column || (owner.columns && !owner.list)) ? byColumn.get(owner) : undefined;
      const names = columns.map(({ name }) => name);
      if (!found) throw new ColumnMismatch(`there is no column "${prefix}${key}".${suggest(key, names)}`);
      if (!column) {
        found.inside.push([rest, node]);
        continue;
      }
      if (found.key !== undefined)
        throw new ColumnMismatch(`both "${found.key}" and "${key}" are "${prefix}${column.name}".`);
      found.key = key;
      byKey.set(key, found);
    }
    found.nodes.push(node);
  }
  return byColumn;
}

function bindColumn(column: ColumnSpec, { nodes, inside }: ColumnNodes, prefix: string): ColumnBinding {
  const path = prefix + column.name;
  const { columns, list } = column;
  if (columns && inside.length > 0) {
    if (nodes.length > 0) throw new ColumnMismatch(`"${path}" is given both whole and by its fields.`);
    return { column, path, nodes, records: [{ fields: bind(columns, inside, `${path}/`) }] };
  }
  if (!list && (nodes.length > 1 || nodes[0]?.label.listed || nodes[0]?.label.array))
    throw new ColumnMismatch(`"${path}" is a list or is repeated, but its column holds one value.`);
  if (nodes.some(({ label }) => label.array && label.listed))
    throw new ColumnMismatch(`"${path}" has a list in a list.`);
  if (columns) return { column, path, nodes, records: nodes.map((node) => bindRecord(columns, node, `${path}/`)) };
  for (const node of nodes) {
    const [stray] =
      node.children.length > (node.leaf ? 1 : 0) ? entriesOf(node).filter(([key]) => key !== TEXT_FIELD) : [];
    if (stray) throw new ColumnMismatch(`"${path}" has a field "${stray[0]}", but its type is ${column.type}.`);
  }
  return { column, path, nodes, records: [] };
}

function bind(columns: readonly ColumnSpec[], entries: readonly NamedNode[], prefix: string): ColumnBinding[] {
  return [...sortEntries(columns, entries, prefix)].map(([column, found]) => bindColumn(column, found, prefix));
}

/** Matches a node's children with columns. Throws a ColumnMismatch for a shape that no values could make fit. */
export function bindRecord(columns: readonly ColumnSpec[], node: Shape, prefix = ''): RecordBinding {
  const entries = node.label.kind === 'element' ? entriesOf(node) : [[TEXT_FIELD, node] as const];
  const stray = columns.some(({ name }) => name === TEXT_FIELD) ? undefined : node.leaf;
  const children = entries.filter(([, child]) => child !== stray);
  return { fields: bind(columns, children, prefix), stray };
}
