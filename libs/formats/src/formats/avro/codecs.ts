import { crc32 } from 'node:zlib';
import { CompressionError, loadExpander, type Codec, type Expand } from '#common';
import { AvroError } from './cursor.js';

const CODECS: readonly Codec[] = ['deflate', 'snappy', 'zstandard'];
const CRC_BYTES = 4;

function withChecksum(expand: Expand): Expand {
  return (block) => {
    const bytes = expand(block.subarray(0, -CRC_BYTES));
    if (crc32(bytes) !== block.readUInt32BE(block.length - CRC_BYTES))
      throw new AvroError("the block's checksum is wrong. It is damaged.");
    return bytes;
  };
}

export async function loadCodec(name: string): Promise<Expand> {
  const codec = CODECS.find((known) => known === name);
  if (!codec) {
    const known = ['null', ...CODECS].join(', ');
    throw new AvroError(`the codec is "${name.slice(0, 40)}", which StarGlobe doesn't read. It reads ${known}.`);
  }
  const plain = await loadExpander(codec);
  const expand = codec === 'snappy' ? withChecksum(plain) : plain;
  return (block) => {
    try {
      return expand(block);
    } catch (error) {
      throw error instanceof CompressionError ? new AvroError(`the block ${error.message}.`) : error;
    }
  };
}
