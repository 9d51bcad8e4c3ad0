import { closeSync, readSync, writeFileSync } from 'node:fs';
import { MEGABYTE, openNameless } from '#formats';
import type { SpillStore } from '#operators';

const MEMORY_BYTES_MAX = 2 * MEGABYTE;

/** Keeps windows until the input ends: the first megabytes in memory, and the rest in a temporary file. */
export class SpillFile implements SpillStore {
  #memoryBytes = 0;
  #fileBytes = 0;
  #file: number | undefined;

  put(bytes: Buffer): () => Buffer {
    const { length } = bytes;
    if (this.#memoryBytes + length <= MEMORY_BYTES_MAX) {
      this.#memoryBytes += length;
      return () => bytes;
    }
    return this.#readerOf(this.#append(bytes), length);
  }

  close(): void {
    if (this.#file !== undefined) closeSync(this.#file);
    this.#file = undefined;
  }

  /** Appends bytes to the file, and returns the position at which they start. */
  #append(bytes: Buffer): number {
    try {
      this.#file ??= openNameless();
      writeFileSync(this.#file, bytes);
    } catch (error) {
      throw new Error(
        `the windows have to wait in a temporary file, which failed (${(error as NodeJS.ErrnoException).code}). Set TMPDIR to a folder with room.`,
      );
    }
    this.#fileBytes += bytes.length;
    return this.#fileBytes - bytes.length;
  }

  /** Makes the function that reads bytes back. A closure made in `put` would keep the bytes alive. */
  #readerOf(position: number, length: number): () => Buffer {
    return () => {
      const bytes = Buffer.allocUnsafe(length);
      readSync(this.#file as number, bytes, 0, length, position);
      return bytes;
    };
  }
}
