const LENGTH_BYTES = 4;

/** The private format in which the hub sends stored results to its own command, which can resume after an outage. */
export const FRAMES_MEDIA_TYPE = 'application/vnd.starglobe.records';

/** Puts a record's length in front of it. An empty frame keeps the connection alive. */
export function frame(record: Buffer): Buffer {
  const length = Buffer.alloc(LENGTH_BYTES);
  length.writeUInt32BE(record.length);
  return Buffer.concat([length, record]);
}

/** Yields the whole records in a response of frames, and skips the empty frames. */
export async function* unframe(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Buffer> {
  let pending: Uint8Array[] = [];
  let size = 0;
  let awaited = LENGTH_BYTES;
  for await (const chunk of chunks) {
    pending.push(chunk);
    if ((size += chunk.length) < awaited) continue;
    let bytes = Buffer.concat(pending);
    while (bytes.length >= (awaited = LENGTH_BYTES + (bytes.length < LENGTH_BYTES ? 0 : bytes.readUInt32BE()))) {
      if (awaited > LENGTH_BYTES) yield bytes.subarray(LENGTH_BYTES, awaited);
      bytes = bytes.subarray(awaited);
    }
    pending = [bytes];
    size = bytes.length;
  }
}
