export { arrowArray, arrowStream, flechette } from './arrow/flechette.js';
export {
  aboutFormat,
  canBeLive,
  createWriter,
  isBinary,
  isTyped,
  OUTPUT_FORMATS,
  type OutputFormat,
} from './output-formats.js';
export { declaredSchemaOf, type DeclaredSchema } from './declared-schema.js';
export { describeItems, type Description } from './description.js';
export { InputError } from './input-error.js';
export { leavesOf } from './leaves.js';
export { MEGABYTE } from './limits.js';
export type { Document } from './parser.js';
export { CHUNK_BYTES, type Part } from './part.js';
export { decodeDocument, readInput, type Input } from './read-input.js';
export { readMessages, type MessageSettings } from './read-messages.js';
export { SENTINELS_MAX, toReadOptions } from './parse-options.js';
export type { ReadOptions, Sentinel } from './read-options.js';
export { decodeBundle, encodeBundle } from './avro/bundle.js';
export { KeyedAvro } from './avro/keyed-avro.js';
export { openSchemas } from './avro/open-schemas.js';
export { RelayedSchemas, schemaLookupOf, type SchemaLookup } from './avro/relayed-schemas.js';
export { SCHEMA_FILE } from './avro/schema-folder.js';
export { SchemaRegistry } from './avro/schema-registry.js';
export { SchemaSourceError, UnknownSchemaError, type SchemaSource } from './avro/schema-source.js';
export { EVERYTHING, NOTHING, covers, unionOf, wantedBy, type FieldChoice, type Wanted } from './wanted.js';
export { contentTypeOf, MEDIA_TYPES, optionsOfContentType, optionsOfParameters } from './content-types.js';
export { isPlainTable } from './input-formats.js';
export { openNameless } from './temporary-file.js';
export { OutputError, type Writer } from './writer.js';
export { schemaOfDtd } from './xml/dtd.js';
export { readRegion, REGION_BYTES_MAX } from './region/read-region.js';
export { StreamUnits, type AdmitUnits, type UnitDeclaration } from './units/stream-units.js';
