import { CompressionCodecs, CompressionTypes } from 'kafkajs';
import { loadExpander, requireExpandable, type Codec, type Expand } from '#compression';

/** Java's clients cut snappy data into blocks, after this and two version numbers. librdkafka writes one bare block. */
const XERIAL_OPENING = Buffer.from('\x82SNAPPY\0', 'latin1');
const XERIAL_HEAD_BYTES = 16;
const LENGTH_BYTES = 4;

const CODECS: [keyof typeof CompressionCodecs, Codec][] = [
  [CompressionTypes.GZIP, 'gzip'],
  [CompressionTypes.Snappy, 'snappy'],
  [CompressionTypes.LZ4, 'lz4'],
  [CompressionTypes.ZSTD, 'zstandard'],
];

function expandSnappy(bytes: Buffer, expand: Expand): Buffer {
  if (!bytes.subarray(0, XERIAL_OPENING.length).equals(XERIAL_OPENING)) return expand(bytes);
  const blocks: Buffer[] = [];
  for (let [at, size] = [XERIAL_HEAD_BYTES, 0]; at < bytes.length;) {
    const start = at + LENGTH_BYTES;
    at = start + bytes.readUInt32BE(at);
    const block = expand(bytes.subarray(start, at));
    requireExpandable((size += block.length));
    blocks.push(block);
  }
  return Buffer.concat(blocks);
}

/** kafkajs has only gzip, and that without a limit. The hub itself compresses nothing. */
export async function loadCodecs(): Promise<void> {
  for (const [type, codec] of CODECS) {
    const expand = await loadExpander(codec);
    const decompress = (bytes: Buffer): Buffer => (codec === 'snappy' ? expandSnappy(bytes, expand) : expand(bytes));
    CompressionCodecs[type] = () => ({ decompress });
  }
}
