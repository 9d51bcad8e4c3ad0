import { deflateRawSync, inflateRawSync } from 'node:zlib';
import type { FormatWriter } from '../../writing/writer.js';
import { AvroError } from './cursor.js';
import { Encoder } from './encoder.js';
import { SCHEMA_BYTES_MAX, type AvroSchema } from './schema.js';
import type { AvroType } from './types.js';

export const SYNC_BYTES = 16;
/** A Confluent frame is a zero byte and the schema's id. */
export const FRAME_BYTES = 5;
export const HEAD_BYTES_MAX = 2 * SCHEMA_BYTES_MAX;

/** The header of an uncompressed container, plain or deflated. The other form is made when it is asked for. */
export class ContainerHead {
  constructor(private readonly forms: { bytes: Buffer; packed?: Buffer } | { bytes?: Buffer; packed: Buffer }) {}

  get bytes(): Buffer {
    try {
      return (this.forms.bytes ??= inflateRawSync(this.packed, { maxOutputLength: HEAD_BYTES_MAX }));
    } catch {
      throw new AvroError("a container's header in the bundle is damaged.");
    }
  }

  get packed(): Buffer {
    return (this.forms.packed ??= deflateRawSync(this.bytes));
  }
}

/** The schema of some records, and what they came in: framed messages with this id, or a container. */
export interface Envelope {
  readonly schema: AvroSchema;
  readonly frame: number | ContainerHead;
}

/** One Avro record that has been checked. It has its original bytes unless it is projected. */
export interface Packet {
  readonly envelope: Envelope;
  readonly bytes: Buffer;
  /** The type of the bytes, if they have only some of the record's fields. */
  readonly projectedType?: AvroType;
}

/** A writer that may be able to write whole Avro records straight from their bytes. */
export interface PacketWriter extends FormatWriter {
  /** Writes the records as `write` would write their items, or returns undefined if it needs the items. */
  writePackets?(packets: readonly Packet[]): Buffer | undefined;
}

/** Builds an uncompressed container with this header and one record. */
export function containerOfRecord(header: Buffer, record: Buffer): Buffer {
  const counts = new Encoder();
  counts.long(1);
  counts.long(record.length);
  return Buffer.concat([header, counts.view(), record, header.subarray(-SYNC_BYTES)]);
}

/** Returns a record as its framed message, or as a container of this record alone. */
export function asPublished({ envelope: { frame }, bytes }: Packet): Buffer {
  if (typeof frame !== 'number') return containerOfRecord(frame.bytes, bytes);
  const mark = Buffer.alloc(FRAME_BYTES);
  mark.writeUInt32BE(frame, 1);
  // A record that was read from its message still has its frame in front.
  const start = bytes.byteOffset - FRAME_BYTES;
  const framed = start >= 0 ? Buffer.from(bytes.buffer, start, FRAME_BYTES + bytes.length) : undefined;
  return framed?.subarray(0, FRAME_BYTES).equals(mark) ? framed : Buffer.concat([mark, bytes]);
}
