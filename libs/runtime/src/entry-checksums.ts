import { crc32 } from 'node:zlib';

/**
 * The checksum of a whole checkpoint: the exclusive or of each entry's CRC-32, taken over its key and its bytes. It
 * follows a change without going over the other entries, and also shows that an entry is missing or out of date.
 */
export class EntryChecksums {
  readonly #byKey = new Map<string, number>();
  #total = 0;

  constructor(entries: ReadonlyMap<string, Buffer>) {
    for (const [key, bytes] of entries) this.set(key, bytes);
  }

  /** `undefined` removes the entry. */
  set(key: string, bytes: Buffer | undefined): void {
    this.#total ^= this.#byKey.get(key) ?? 0;
    if (!bytes) return void this.#byKey.delete(key);
    const checksum = crc32(bytes, crc32(key)) | 0;
    this.#byKey.set(key, checksum);
    this.#total ^= checksum;
  }

  total(): Buffer {
    const bytes = Buffer.alloc(4);
    bytes.writeInt32BE(this.#total);
    return bytes;
  }
}
