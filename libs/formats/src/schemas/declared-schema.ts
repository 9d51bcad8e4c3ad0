import { UNNAMED_ITEM, type Field } from '#batch';
import type { ColumnSpec } from '#plan';
import { schemaOfDtd } from '../formats/xml/dtd.js';
import { InputError } from '../reading/input-error.js';
import { checkColumns } from '../typed/columns.js';
import { StorageLayout } from '../typed/storage-layout.js';
import { readXsd } from './xsd/read-xsd.js';

/** Matches blanks, comments and instructions. What follows them tells a DTD from an XML Schema document. */
const PROLOG_PIECE = /\s+|<!--.*?-->|<\?.*?\?>/gsy;
const XML_DOCUMENT = /^<(?:!DOCTYPE\s+(?:\S+:)?schema\b|[^!?])/;

/** The settings in which a stream declares its items. */
interface SchemaSettings {
  /** The stream's name, which chooses among the types of an XML Schema. */
  readonly name?: string;
  /** A DTD or an XML Schema document. */
  readonly schema?: string;
  readonly columns?: readonly ColumnSpec[];
}

export interface DeclaredSchema {
  /** The items, with the paths that they can have. */
  readonly fields: readonly Field[];
  /** How a typed stream stores its items. A stream with a DTD has none, since a DTD has no types. */
  readonly layout?: StorageLayout;
}

function typed(layout: StorageLayout): DeclaredSchema {
  return { fields: [layout.field], layout };
}

/** Returns a stream's schema, or undefined if it declares none. Throws an InputError that names `source`. */
export function declaredSchemaOf(
  { name, schema, columns }: SchemaSettings,
  source: string,
): DeclaredSchema | undefined {
  if (columns) {
    if (schema !== undefined) throw new InputError('a stream has either columns or a schema, not both.', { source });
    checkColumns(columns, (reason) => {
      throw new InputError(reason, { source });
    });
    return typed(new StorageLayout({ name: UNNAMED_ITEM, columns }));
  }
  if (schema === undefined) return undefined;
  return XML_DOCUMENT.test(schema.replace(PROLOG_PIECE, ''))
    ? typed(new StorageLayout(readXsd(schema, source, name)))
    : { fields: schemaOfDtd(schema, source) };
}
