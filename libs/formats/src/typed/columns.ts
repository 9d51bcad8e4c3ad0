import { COLUMN_LIMITS, TEXT_FIELD, type ColumnSpec } from '#plan';

/** The name and columns of a typed stream's items. */
export interface ItemType {
  readonly name: string;
  /** The name of the element around the items, if their schema has one. */
  readonly xmlRoot?: string;
  readonly columns: readonly ColumnSpec[];
}

export function isAttribute({ name }: ColumnSpec): boolean {
  return name.startsWith('@');
}

function findFault(column: ColumnSpec, siblings: readonly ColumnSpec[], isNested: boolean): string | undefined {
  const { name, type, columns, list, hex } = column;
  if (name === '@' || name === '' || name.length > COLUMN_LIMITS.nameCharacters)
    return `needs a name of 1 to ${COLUMN_LIMITS.nameCharacters} characters`;
  if (siblings.find((other) => other.name === name) !== column) return 'is declared twice';
  if (type === 'record' && !columns?.length) return 'is a record, and needs columns of its own';
  if (type !== 'record' && columns) return 'has columns, which only a record can have';
  if (hex && type !== 'blob') return 'is "hex", which only a blob can be';
  if ((isAttribute(column) || name === TEXT_FIELD) && (list || columns)) return 'can only hold a single value';
  if (name === TEXT_FIELD && !(isNested && siblings.every((other) => other === column || isAttribute(other))))
    return "is a record's own text, and can only stand beside its attributes";
  return undefined;
}

/** Validates a typed stream's columns, and calls `fail` with the first fault. */
export function checkColumns(top: readonly ColumnSpec[], fail: (reason: string) => never): void {
  let count = 0;
  const check = (columns: readonly ColumnSpec[], prefix: string, depth: number): void => {
    if ((count += columns.length) > COLUMN_LIMITS.count) fail(`there are more than ${COLUMN_LIMITS.count} columns.`);
    if (depth > COLUMN_LIMITS.nesting) fail(`the columns nest more than ${COLUMN_LIMITS.nesting} levels deep.`);
    for (const column of columns) {
      const fault = findFault(column, columns, depth > 1);
      if (fault) fail(`the column "${prefix}${column.name}" ${fault}.`);
      if (column.columns) check(column.columns, `${prefix}${column.name}/`, depth + 1);
    }
  };
  if (top.length === 0) fail('a typed stream needs at least one column.');
  check(top, '', 1);
}
