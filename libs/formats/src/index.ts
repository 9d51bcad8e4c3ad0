export { arrowArray, arrowStream, flechette } from './arrow/flechette.js';
export {
  aboutFormat,
  canBeLive,
  createWriter,
  isBinary,
  isTyped,
  OUTPUT_FORMATS,
  type OutputFormat,
} from './writing/output-formats.js';
export { declaredSchemaOf, type DeclaredSchema } from './schemas/declared-schema.js';
export { describeItems, type Description } from './schemas/description.js';
export { InputError } from './reading/input-error.js';
export { leavesOf } from './schemas/leaves.js';
export { MEGABYTE } from './limits.js';
export type { Document } from './reading/parser.js';
export { CHUNK_BYTES, type Part } from './reading/part.js';
export { decodeDocument, readInput, type Input } from './reading/read-input.js';
export { readMessages, type MessageSettings } from './reading/read-messages.js';
export { SENTINELS_MAX, toReadOptions } from './reading/parse-options.js';
export type { ReadOptions, Sentinel } from './reading/read-options.js';
export { decodeBundle, encodeBundle } from './avro/bundle.js';
export { KeyedAvro } from './avro/keyed-avro.js';
export { openSchemas } from './avro/open-schemas.js';
export { RelayedSchemas, schemaLookupOf, type SchemaLookup } from './avro/relayed-schemas.js';
export { SCHEMA_FILE } from './avro/schema-folder.js';
export { SchemaRegistry } from './avro/schema-registry.js';
export { SchemaSourceError, UnknownSchemaError, type SchemaSource } from './avro/schema-source.js';
export { EVERYTHING, NOTHING, covers, unionOf, wantedBy, type FieldChoice, type Wanted } from './reading/wanted.js';
export { contentTypeOf, MEDIA_TYPES, optionsOfContentType, optionsOfParameters } from './reading/content-types.js';
export { isPlainTable } from './reading/input-formats.js';
export { openNameless } from './writing/temporary-file.js';
export { OutputError, type Writer } from './writing/writer.js';
export { schemaOfDtd } from './xml/dtd.js';
export { readRegion, REGION_BYTES_MAX } from './region/read-region.js';
export { StreamUnits, type AdmitUnits, type UnitDeclaration } from './units/stream-units.js';
