import { crc32, inflateRawSync } from 'node:zlib';
import { INPUT_LIMITS, MEGABYTE } from '../limits.js';
import { AvroError } from './cursor.js';

const BLOCK_BYTES_MAX = INPUT_LIMITS.itemBytes;
const TOO_LARGE = `the block expands to more than the limit of ${BLOCK_BYTES_MAX / MEGABYTE} MB.`;
const CRC_BYTES = 4;
/** An empty frame that states no size. Behind it, the library uses the room that it is given, whatever a block claims. */
const SIZELESS_FRAME = Buffer.from('28b52ffd0000010000', 'hex');
const ZSTD_OUT_OF_ROOM = /code -70$/;

export type Expand = (block: Buffer) => Buffer;

function inflate(block: Buffer): Buffer {
  return inflateRawSync(block, { maxOutputLength: BLOCK_BYTES_MAX });
}

/** Snappy data start with their expanded size, in groups of seven bits. */
function snappySize(block: Buffer): number {
  const groups = block.subarray(0, block.findIndex((byte) => byte < 0x80) + 1);
  return groups.reduceRight((size, byte) => size * 0x80 + (byte & 0x7f), 0);
}

async function loadSnappy(): Promise<Expand> {
  const { uncompressSync } = await import('snappy');
  return (block) => {
    if (snappySize(block) > BLOCK_BYTES_MAX) throw new AvroError(TOO_LARGE);
    const bytes = uncompressSync(block.subarray(0, -CRC_BYTES), { asBuffer: true }) as Buffer;
    if (crc32(bytes) !== block.readUInt32BE(block.length - CRC_BYTES))
      throw new AvroError("the block's checksum is wrong. It is damaged.");
    return bytes;
  };
}

async function loadZstandard(): Promise<Expand> {
  const { init, decompress } = await import('@bokuweb/zstd-wasm');
  await init();
  return (block) => {
    const bytes = decompress(Buffer.concat([SIZELESS_FRAME, block]), { defaultHeapSize: BLOCK_BYTES_MAX });
    return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  };
}

let zstandard: Promise<Expand> | undefined;

const CODECS = new Map<string, () => Promise<Expand>>([
  ['deflate', () => Promise.resolve(inflate)],
  ['snappy', loadSnappy],
  ['zstandard', () => (zstandard ??= loadZstandard())],
]);

export async function loadCodec(name: string): Promise<Expand> {
  const expand = await CODECS.get(name)?.();
  if (!expand) {
    const known = ['null', ...CODECS.keys()].join(', ');
    throw new AvroError(`the codec is "${name.slice(0, 40)}", which StarGlobe doesn't read. It reads ${known}.`);
  }
  return (block) => {
    try {
      return expand(block);
    } catch (error) {
      if (error instanceof AvroError) throw error;
      const { code, message } = error as NodeJS.ErrnoException;
      const isTooLarge = code === 'ERR_BUFFER_TOO_LARGE' || ZSTD_OUT_OF_ROOM.test(message);
      throw new AvroError(isTooLarge ? TOO_LARGE : `the block's ${name} data are damaged.`);
    }
  };
}
