import { noteBulk } from './garbage.js';

/** Buffers below this size are mostly freed while they are young, which costs nothing. */
const BULK_BYTES = 512 * 1024;
/** From this size on, a piece is copied with `fill`, since `set` copies shared memory a byte at a time. */
const FILLED_BYTES = 1024;

/**
 * Allocates an uninitialized Buffer for data that streams through a thread. V8 collects a thread's whole heap for each
 * 64 MB of ordinary Buffers, which at a survey's rate would take most of the machine. So large ones are in shared
 * memory, which V8 doesn't count. A channel passes them on without a copy, so they must not be changed once they are
 * filled.
 */
export function allocateBulk(length: number): Buffer {
  if (length < BULK_BYTES) return Buffer.allocUnsafe(length);
  noteBulk(length);
  return Buffer.from(new SharedArrayBuffer(length));
}

/** Works like `Buffer.concat`, but allocates with `allocateBulk`. */
export function concatBulk(pieces: readonly Uint8Array[]): Buffer {
  const bytes = allocateBulk(pieces.reduce((sum, { length }) => sum + length, 0));
  let at = 0;
  for (const piece of pieces) {
    if (piece.length < FILLED_BYTES) bytes.set(piece, at);
    else bytes.fill(piece, at, at + piece.length);
    at += piece.length;
  }
  return bytes;
}

/** The shared memory of a whole bulk Buffer. A slice gives undefined, since sharing it would keep the rest alive. */
export function bulkMemoryOf(view: ArrayBufferView): SharedArrayBuffer | undefined {
  const { buffer } = view;
  const isWhole = Buffer.isBuffer(view) && view.length >= BULK_BYTES && view.length === buffer.byteLength;
  return isWhole && buffer instanceof SharedArrayBuffer ? buffer : undefined;
}

/** Returns the same bytes in ordinary memory, for native code that can't read shared memory. */
export function unshared(bytes: Buffer): Buffer {
  return bytes.buffer instanceof SharedArrayBuffer ? Buffer.allocUnsafe(bytes.length).fill(bytes) : bytes;
}
