import { CompressionError, loadExpander, requireExpandable, type Codec, type Expand } from '#common';

/** Java's clients write this, two version numbers, and then snappy blocks. librdkafka writes one bare block. */
const XERIAL_OPENING = Buffer.from('\x82SNAPPY\0', 'latin1');
const XERIAL_HEAD_BYTES = 16;
const LENGTH_BYTES = 4;

/** The codecs, by their numbers in a batch's attributes. */
const CODECS: Partial<Record<number, Codec>> = { 1: 'gzip', 2: 'snappy', 3: 'lz4', 4: 'zstandard' };
const expanders = new Map<Codec, Expand>();

function expandSnappy(bytes: Buffer, expand: Expand): Buffer {
  if (!bytes.subarray(0, XERIAL_OPENING.length).equals(XERIAL_OPENING)) return expand(bytes);
  const blocks: Buffer[] = [];
  let size = 0;
  for (let at = XERIAL_HEAD_BYTES; at < bytes.length;) {
    const start = at + LENGTH_BYTES;
    at = start + bytes.readUInt32BE(at);
    const block = expand(bytes.subarray(start, at));
    requireExpandable((size += block.length));
    blocks.push(block);
  }
  return Buffer.concat(blocks);
}

/** Decompresses a batch's messages, or throws a CompressionError. Only other people's batches are compressed. */
export async function expandRecords(number: number, bytes: Buffer): Promise<Buffer> {
  const codec = CODECS[number];
  if (!codec) throw new CompressionError(`has the unknown codec ${number}`);
  const expand = expanders.get(codec) ?? (await loadExpander(codec));
  expanders.set(codec, expand);
  return codec === 'snappy' ? expandSnappy(bytes, expand) : expand(bytes);
}
