import { crc32, deflateRawSync, inflateRawSync } from 'node:zlib';
import type { Field } from '#batch';
import { MEGABYTE } from '../../limits.js';
import { AvroError } from './cursor.js';
import { fieldOf } from './fields.js';
import { TypeRegistry, type AvroType } from './types.js';

export const SCHEMA_BYTES_MAX = 4 * MEGABYTE;
export const SCHEMA_TOO_LARGE = `it is larger than the limit of ${SCHEMA_BYTES_MAX / MEGABYTE} MB.`;
const CACHED_BYTES_MAX = 4 * SCHEMA_BYTES_MAX;
/** The bytes that even the smallest schema counts for in a cache. */
const ENTRY_BYTES = 64 * 1024;
/** The keys of a schema that are stored, since they are needed to read the data. The rest is mostly documentation. */
const STORED_KEYS = `type name namespace fields items values symbols size logicalType precision scale
  starglobe unit ucd xmlRoot xtype dates coordinateSystem system equinox epoch timeSystem timeorigin timescale refposition`.split(
  /\s+/,
);

/** A writer's schema, with all the types that it refers to. */
export class AvroSchema {
  readonly root: AvroType;
  readonly text: string;
  #packed: Buffer | undefined;
  #field: Field | undefined;
  #hasAnnotations: boolean | undefined;

  /** The first of the parsed definitions is the records' type, and the others are there to be referred to. */
  constructor(definitions: readonly unknown[]) {
    const types = new TypeRegistry();
    [this.root] = definitions.map((definition) => types.add(definition));
    const [lacking] = types.lacking;
    if (lacking !== undefined) throw new AvroError(`it uses the type "${lacking}", which is not defined.`);
    this.text = storedText(definitions);
    if (Buffer.byteLength(this.text) > SCHEMA_BYTES_MAX) throw new AvroError(SCHEMA_TOO_LARGE);
  }

  /** Whether this is a typed stream's schema, whose types have names, units or other marks of their own. */
  get hasAnnotations(): boolean {
    return (this.#hasAnnotations ??= this.text.includes('"starglobe":'));
  }

  /** The deflated text, as a bundle holds it. */
  get packed(): Buffer {
    return (this.#packed ??= deflateRawSync(this.text));
  }

  /** The paths that its records can have. */
  get field(): Field {
    return (this.#field ??= fieldOf(this.root));
  }
}

function storedText(definitions: readonly unknown[]): string {
  try {
    return JSON.stringify(definitions, STORED_KEYS);
  } catch {
    throw new AvroError('its JSON nests too deeply.');
  }
}

export function parseDefinition(text: string): unknown {
  if (text.length > SCHEMA_BYTES_MAX) throw new AvroError(SCHEMA_TOO_LARGE);
  try {
    return JSON.parse(text.replace(/^\ufeff/, ''));
  } catch (error) {
    throw new AvroError(`it is not JSON (${(error as Error).message}).`);
  }
}

/** Caches schemas by their bytes. Each ZTF alert and stored record brings one, which costs more than the alert. */
function cached(make: (bytes: Buffer) => AvroSchema): typeof make {
  const known = new Map<number, { readonly bytes: Buffer; readonly schema: AvroSchema }>();
  let size = 0;
  return (bytes) => {
    const key = crc32(bytes);
    const entry = known.get(key);
    if (entry?.bytes.equals(bytes)) return entry.schema;
    const schema = explained(() => make(bytes));
    if (size > CACHED_BYTES_MAX) {
      known.clear();
      size = 0;
    }
    size += bytes.length + schema.text.length + ENTRY_BYTES;
    known.set(key, { bytes: Buffer.from(bytes), schema });
    return schema;
  };
}

function explained(make: () => AvroSchema): AvroSchema {
  try {
    return make();
  } catch (error) {
    throw error instanceof AvroError ? new AvroError(`the schema can't be used: ${error.message}`) : error;
  }
}

function inflate(packed: Buffer): string {
  try {
    return inflateRawSync(packed, { maxOutputLength: SCHEMA_BYTES_MAX }).toString();
  } catch {
    throw new AvroError(`it is damaged, or ${SCHEMA_TOO_LARGE}`);
  }
}

export const schemaOfHeader = cached((json) => new AvroSchema([parseDefinition(json.toString())]));

export const unpackSchema = cached((packed) => {
  const text = inflate(packed);
  const definitions = parseDefinition(text);
  if (!Array.isArray(definitions) || definitions.length === 0) throw new AvroError('it is no list of definitions.');
  const schema = new AvroSchema(definitions);
  if (text.length > schema.text.length) throw new AvroError('it has more than a bundle keeps.');
  return schema;
});
