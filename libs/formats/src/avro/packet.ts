import type { AvroSchema } from './schema.js';

/** A schema, and the id by which framed messages name it. */
export interface Writing {
  readonly schema: AvroSchema;
  readonly id?: number;
}

/** One record that has been checked, in its original bytes. */
export interface Packet {
  readonly writing: Writing;
  readonly bytes: Buffer;
}
