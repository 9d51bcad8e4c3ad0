import type { Field } from '#batch';
import type { ColumnSpec } from '#plan';
import { schemaOfDtd } from './xml/dtd.js';

/** What a stream says of its items. */
export interface Declaration {
  /** The stream's, which chooses among the types of an XML Schema. */
  readonly name?: string;
  /** A DTD or an XML Schema document. */
  readonly schema?: string;
  readonly columns?: readonly ColumnSpec[];
}

export interface DeclaredSchema {
  /** The items, with the paths that they can have. */
  readonly fields: readonly Field[];
}

/** Undefined for a stream that declares nothing. Throws an InputError that names `source`. */
export function declaredSchemaOf({ schema }: Declaration, source: string): DeclaredSchema | undefined {
  return schema === undefined ? undefined : { fields: schemaOfDtd(schema, source) };
}
