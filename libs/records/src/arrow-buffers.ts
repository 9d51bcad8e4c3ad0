import { requireSound } from './damage.js';

/** An IPC message starts with a marker and the length of its metadata. */
const PREFIX_BYTES = 8;
/** The indexes of the fields Message.header and RecordBatch.buffers in Arrow's FlatBuffers schema. */
const FIELDS = { header: 2, buffers: 2 };
/** A buffer is described by an offset and a length, of 64 bits each. */
const PLACE_BYTES = 16;

/** Returns the offset that a field of a FlatBuffers table points to. */
function follow(bytes: Buffer, table: number, field: number): number {
  const at = table + bytes.readUInt16LE(table - bytes.readInt32LE(table) + 4 + 2 * field);
  return at + bytes.readUInt32LE(at);
}

/**
 * Copies the given buffers out of the one record batch in an IPC stream, and throws at any read past the end.
 * flechette's `tableFromIPC` can't do this job: it trusts every length, so a damaged one makes it allocate until the
 * process dies, and records of version 1 have no checksum that would catch the damage first.
 */
export function arrowBuffers(stream: Buffer, indexes: readonly number[]): ArrayBuffer[] {
  const message = stream.subarray(PREFIX_BYTES + stream.readUInt32LE(4));
  const body = message.subarray(PREFIX_BYTES + message.readUInt32LE(4));
  const batch = follow(message, PREFIX_BYTES + message.readUInt32LE(PREFIX_BYTES), FIELDS.header);
  const places = follow(message, batch, FIELDS.buffers) + 4;
  return indexes.map((index) => {
    const offset = message.readUInt32LE(places + index * PLACE_BYTES);
    const length = message.readUInt32LE(places + index * PLACE_BYTES + 8);
    requireSound(offset + length <= body.length, 'its cells are cut off');
    return new Uint8Array(body.subarray(offset, offset + length)).buffer;
  });
}
