import type { Wanted } from '../../reading/wanted.js';
import { loadCodec } from './codecs.js';
import { AvroError, IncompleteAvro, type AvroCursor } from './cursor.js';
import { Encoder } from './encoder.js';
import { awaiting, type ChunkFeed, type Wait } from './feed.js';
import { ContainerHead, HEAD_BYTES_MAX, SYNC_BYTES, type Envelope, type Packet } from './packet.js';
import { takeRecord } from './projection.js';
import { schemaOfHeader } from './schema.js';
import { Skipper } from './skipper.js';

export const CONTAINER_OPENING = Buffer.from('Obj\x01');
const METADATA_ENTRIES_MAX = 10_000;

interface Header {
  readonly envelope: Envelope;
  readonly codec: string;
  readonly sync: Buffer;
}

export function encodeHeader(entries: readonly (readonly [key: string, value: Buffer])[], sync: Buffer): Buffer {
  const out = new Encoder();
  out.append(CONTAINER_OPENING);
  out.long(entries.length);
  for (const [key, value] of entries) {
    out.sized(Buffer.from(key));
    out.sized(value);
  }
  out.long(0);
  out.append(sync);
  return out.view();
}

export function readHeader(cursor: AvroCursor): Header {
  const start = cursor.at;
  if (!cursor.take(CONTAINER_OPENING.length).equals(CONTAINER_OPENING))
    throw new AvroError('this is no Avro container of version 1.');
  const metadata = new Map<string, Buffer>();
  for (let count, entries = 0; (count = cursor.blockCount()) > 0;) {
    if ((entries += count) > METADATA_ENTRIES_MAX) throw new AvroError('the header is damaged.');
    for (; count > 0; count--) metadata.set(cursor.take().toString(), cursor.take());
  }
  const sync = cursor.take(SYNC_BYTES);
  const json = metadata.get('avro.schema');
  if (!json) throw new AvroError('the header has no schema.');
  const schema = schemaOfHeader(json);
  const codec = metadata.get('avro.codec')?.toString() ?? 'null';
  if (cursor.at - start > HEAD_BYTES_MAX) throw new AvroError(`the header has more than ${HEAD_BYTES_MAX} bytes.`);
  // A record is handed on without its compressed block, so the header that goes with it must name no codec.
  metadata.delete('avro.codec');
  const bytes = codec === 'null' ? cursor.bytes.subarray(start, cursor.at) : encodeHeader([...metadata], sync);
  return { envelope: { schema, frame: new ContainerHead({ bytes }) }, codec, sync };
}

function readBlock(cursor: AvroCursor, sync: Buffer): { count: number; stored: Buffer } {
  const count = cursor.long();
  if (count < 0) throw new AvroError('no block starts here. The input is damaged.');
  const stored = cursor.take();
  if (!cursor.take(SYNC_BYTES).equals(sync))
    throw new AvroError("the block doesn't end with the header's sync marker. It is damaged, or was cut off.");
  return { count, stored };
}

/** Checks and yields the records in these bytes, which must hold exactly `count` of them. */
export function* recordsIn(bytes: Buffer, count: number, envelope: Envelope, only?: Wanted): Generator<Packet> {
  if (count > Math.max(1, bytes.length)) throw new AvroError(`${bytes.length} bytes can't hold ${count} records.`);
  const skipper = new Skipper(bytes);
  for (let left = count; left > 0; left--) {
    let packet: Packet;
    try {
      packet = takeRecord(skipper, envelope, only);
    } catch (error) {
      throw error instanceof IncompleteAvro ? new AvroError('the record runs past the end of its block.') : error;
    }
    if (left === 1 && skipper.at < bytes.length) break;
    yield packet;
  }
  if (skipper.at < bytes.length) throw new AvroError('the block has bytes after its last record. It is damaged.');
}

/** Yields the records up to the input's end or the next container, whose first byte would be a negative count. */
export function* readBlocks(
  feed: ChunkFeed,
  { envelope, codec, sync }: Header,
  only?: Wanted,
  onExpanded?: (bytes: number) => void,
): Generator<Packet | Wait, void, void> {
  const expand = codec === 'null' ? undefined : yield* awaiting(() => loadCodec(codec));
  for (let next; (next = yield* feed.peek()) !== undefined && next !== CONTAINER_OPENING[0];) {
    const { count, stored } = yield* feed.take('a block', (cursor) => readBlock(cursor, sync));
    const bytes = expand?.(stored) ?? stored;
    onExpanded?.(Math.max(0, bytes.length - stored.length));
    yield* recordsIn(bytes, count, envelope, only);
  }
}
