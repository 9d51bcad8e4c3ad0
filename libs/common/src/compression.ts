import { gunzipSync, inflateRawSync } from 'node:zlib';

export const EXPANDED_BYTES_MAX = 64 * 2 ** 20;
/**
 * An empty Zstandard frame that states no size. The library takes no limit: it allocates whatever size the first frame
 * claims, and uses `defaultHeapSize` only if that frame claims none. Putting this frame first makes that size a limit.
 * Node's zlib has Zstandard with `maxOutputLength` from version 22.15 on, and can replace this once Node 20 is dropped.
 */
const SIZELESS_FRAME = Buffer.from('28b52ffd0000010000', 'hex');
/** The library has Zstandard's error codes only in its messages. 70 is ZSTD_error_dstSize_tooSmall. */
const ZSTD_OUT_OF_ROOM = /code -70$/;

export type Expand = (block: Buffer) => Buffer;

/** Says why a block can't be expanded. The message is a clause that completes "the block ...". */
export class CompressionError extends Error {}

function tooLarge(): CompressionError {
  return new CompressionError(`expands to more than the limit of ${EXPANDED_BYTES_MAX / 2 ** 20} MB`);
}

export function requireExpandable(bytes: number): void {
  if (bytes > EXPANDED_BYTES_MAX) throw tooLarge();
}

/** Snappy data start with their expanded size, in groups of seven bits. */
function snappySize(block: Buffer): number {
  const groups = block.subarray(0, block.findIndex((byte) => byte < 0x80) + 1);
  return groups.reduceRight((size, byte) => size * 0x80 + (byte & 0x7f), 0);
}

async function loadSnappy(): Promise<Expand> {
  const { uncompressSync } = await import('snappy');
  return (block) => {
    requireExpandable(snappySize(block));
    return uncompressSync(block, { asBuffer: true }) as Buffer;
  };
}

async function loadZstandard(): Promise<Expand> {
  const { init, decompress } = await import('@bokuweb/zstd-wasm');
  await init();
  return (block) => {
    const bytes = decompress(Buffer.concat([SIZELESS_FRAME, block]), { defaultHeapSize: EXPANDED_BYTES_MAX });
    return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  };
}

/** The library takes no limit, but LZ4 expands by a factor of 255 at most. */
async function loadLz4(): Promise<Expand> {
  const { decompressFrameSync } = await import('lz4-napi');
  return (block) => {
    const bytes = decompressFrameSync(block);
    requireExpandable(bytes.length);
    return bytes;
  };
}

let zstandard: Promise<Expand> | undefined;

const LOADERS = {
  deflate: () => Promise.resolve((block) => inflateRawSync(block, { maxOutputLength: EXPANDED_BYTES_MAX })),
  gzip: () => Promise.resolve((block) => gunzipSync(block, { maxOutputLength: EXPANDED_BYTES_MAX })),
  snappy: loadSnappy,
  lz4: loadLz4,
  zstandard: () => (zstandard ??= loadZstandard()),
} satisfies Record<string, () => Promise<Expand>>;

export type Codec = keyof typeof LOADERS;

/** Loads a codec's library. The returned function throws a CompressionError for a damaged or too large block. */
export async function loadExpander(codec: Codec): Promise<Expand> {
  const expand = await LOADERS[codec]();
  return (block) => {
    try {
      return expand(block);
    } catch (error) {
      if (error instanceof CompressionError) throw error;
      const { code, message } = error as NodeJS.ErrnoException;
      if (code === 'ERR_BUFFER_TOO_LARGE' || ZSTD_OUT_OF_ROOM.test(message)) throw tooLarge();
      throw new CompressionError(`has ${codec} data that are damaged`);
    }
  };
}
