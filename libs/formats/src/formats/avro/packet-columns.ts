import { ByteWriter } from '#batch';
import { PLACEHOLDERS_MAX } from './placeholders.js';
import { takeText, writeScalarJson } from './scalar-text.js';
import { Skipper } from './skipper.js';
import { branchesOf, NULL_TYPE, type AvroType } from './types.js';

const NESTING_MAX = 16;

/** What one record has in a column of a table. */
export class PacketColumn {
  /** The text of a single value. It is undefined if the record around the value is null. */
  text: string | undefined;
  /** A list's values as JSON, each after a comma. */
  readonly members = new ByteWriter();
  isInEmptyList = false;

  constructor(
    readonly path: string,
    readonly type: AvroType,
    readonly isList: boolean,
  ) {}
}

/** A node of a schema, with the columns that it fills. */
interface SchemaNode {
  readonly declared: AvroType;
  /** The declared type, or its one branch that is not null. */
  readonly type: AvroType;
  /** A record's fields, or an array's members. */
  readonly inner: readonly SchemaNode[];
  /** The node's own column, or the columns of the nodes below it. */
  readonly columns: readonly PacketColumn[];
}

/** Takes the records of one schema apart into columns, without building their items. */
export class PacketColumns {
  #placeCount = 0;
  readonly #root: SchemaNode | undefined;

  constructor(root: AvroType) {
    this.#root = this.#placeOf(root, [], false);
  }

  /** The columns, or undefined if the schema alone doesn't say which there are. */
  get columns(): readonly PacketColumn[] | undefined {
    return this.#root?.columns;
  }

  /** Fills the columns with this record's values. */
  read(bytes: Buffer): void {
    const root = this.#root as SchemaNode;
    for (const column of root.columns) {
      column.text = undefined;
      column.members.length = 0;
      column.isInEmptyList = false;
    }
    this.#take(root, new Skipper(bytes));
  }

  #placeOf(declared: AvroType, path: readonly string[], isList: boolean): SchemaNode | undefined {
    const [type = NULL_TYPE, ...others] = branchesOf(declared).filter(({ encoding }) => encoding !== 'null');
    if (others.length > 0 || path.length > NESTING_MAX || ++this.#placeCount > PLACEHOLDERS_MAX) return undefined;
    if (type.scalar) return { declared, type, inner: [], columns: [new PacketColumn(path.join('/'), type, isList)] };
    const inner = this.#innerOf(type, path, isList);
    if (inner.length === 0 || !inner.every((place) => place !== undefined)) return undefined;
    return { declared, type, inner, columns: inner.flatMap(({ columns }) => columns) };
  }

  /** Returns a type's child nodes. A map and an array of arrays have none, since their columns vary. */
  #innerOf({ encoding, parts, names }: AvroType, path: readonly string[], isList: boolean): (SchemaNode | undefined)[] {
    if (encoding === 'record') return parts.map((field, i) => this.#placeOf(field, [...path, names[i]], isList));
    const isPlainArray = encoding === 'array' && branchesOf(parts[0]).every((member) => member.encoding !== 'array');
    return isPlainArray ? [this.#placeOf(parts[0], path, true)] : [];
  }

  #take({ declared, type, inner, columns }: SchemaNode, cursor: Skipper): void {
    const found = cursor.branch(declared);
    if (type.scalar) return this.#takeValue(columns[0], found, cursor);
    if (type.encoding === 'record') {
      if (found !== type) return;
      cursor.enter(inner.length, 0);
      for (const field of inner) this.#take(field, cursor);
      return;
    }
    let count = found === type ? cursor.blockCount() : 0;
    if (count === 0) for (const column of columns) column.isInEmptyList = true;
    for (; count > 0; count = cursor.blockCount()) {
      cursor.enter(count, 0);
      for (; count > 0; count--) this.#take(inner[0], cursor);
    }
  }

  #takeValue(column: PacketColumn, found: AvroType, cursor: Skipper): void {
    if (column.isList) {
      column.members.text(',');
      writeScalarJson(cursor, found, column.members);
    } else column.text = takeText(cursor, found);
  }
}
