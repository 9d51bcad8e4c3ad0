import { closeSync, readSync, writeFileSync } from 'node:fs';
import { deserialize, serialize } from 'node:v8';
import { MEGABYTE } from '../limits.js';
import { openNameless } from '../writing/temporary-file.js';
import { OutputError } from '../writing/writer.js';
import type { Chunk } from './chunk.js';

const MEMORY_BYTES_MAX = 8 * MEGABYTE;

/** Holds a table's chunks until it is complete, first in memory and then in a temporary file. It can be reread. */
export class Spool implements Iterable<Chunk> {
  readonly #inMemory: Buffer[] = [];
  readonly #sizesInFile: number[] = [];
  #bytes = 0;
  #file: number | undefined;

  add(chunk: Chunk): void {
    const bytes = serialize(chunk);
    this.#bytes += bytes.length;
    if (this.#bytes <= MEMORY_BYTES_MAX) return void this.#inMemory.push(bytes);
    try {
      writeFileSync((this.#file ??= openNameless()), bytes);
    } catch (error) {
      throw new OutputError(
        `The results have to wait in a temporary file, which failed (${(error as NodeJS.ErrnoException).code}). Set TMPDIR to a folder with room.`,
      );
    }
    this.#sizesInFile.push(bytes.length);
  }

  *[Symbol.iterator](): Generator<Chunk> {
    for (const bytes of this.#inMemory) yield deserialize(bytes) as Chunk;
    let position = 0;
    for (const size of this.#sizesInFile) {
      const bytes = Buffer.allocUnsafe(size);
      position += readSync(this.#file as number, bytes, 0, size, position);
      yield deserialize(bytes) as Chunk;
    }
  }

  discard(): void {
    if (this.#file !== undefined) closeSync(this.#file);
    this.#file = undefined;
    this.#inMemory.length = this.#sizesInFile.length = 0;
  }
}
