import { crc32 } from 'node:zlib';
import { NewerFormat } from '#common';
import { packEntry, unpackEntry, type EntryChanges } from './entries.js';

const CHECKPOINT_VERSION = 2;
/** A checkpoint of this version has no checksum. It gets one with its next commit. */
const UNCHECKED_VERSION = 1;
/** If a later version computes its checksum differently, it must store it under another key. */
const CHECKSUM_KEY = 'checksum';

function requireSound(isSound: boolean, reason: string): void {
  if (!isSound) throw new Error(`the stored checkpoint is damaged: ${reason}`);
}

/**
 * Checks and maintains a checkpoint's version and checksum. The checksum is the exclusive or of each entry's CRC-32,
 * taken over its key and its bytes. It can be updated without reading the unchanged entries, and it also reveals an
 * entry that is missing or out of date.
 */
export class CheckpointIntegrity {
  readonly #checksums = new Map<string, number>();
  #total = 0;
  #hasVersion: boolean;

  /** Throws if the entries are damaged, or of a newer version. */
  constructor(saved: ReadonlyMap<string, Buffer>) {
    const checksum = saved.get(CHECKSUM_KEY);
    for (const [key, bytes] of saved) if (key !== CHECKSUM_KEY) this.#note(key, bytes);
    if (checksum) requireSound(checksum.equals(this.#checksum), 'it fails its checksum');
    const version = unpackEntry<number>(saved.get('version'));
    if (version !== undefined && version > CHECKPOINT_VERSION)
      throw new NewerFormat(`the checkpoint has version ${version}, which needs a newer StarGlobe`);
    requireSound(
      saved.size === 0 || version === UNCHECKED_VERSION || checksum !== undefined,
      'its checksum is missing',
    );
    this.#hasVersion = version === CHECKPOINT_VERSION;
  }

  /** Adds the version and the checksum to a commit's changes, where they differ from the stored ones. */
  seal(changes: EntryChanges): EntryChanges {
    if (!this.#hasVersion) changes.set('version', packEntry(CHECKPOINT_VERSION));
    this.#hasVersion = true;
    for (const [key, bytes] of changes) this.#note(key, bytes);
    return changes.size > 0 ? changes.set(CHECKSUM_KEY, this.#checksum) : changes;
  }

  get #checksum(): Buffer {
    const bytes = Buffer.alloc(4);
    bytes.writeInt32BE(this.#total);
    return bytes;
  }

  #note(key: string, bytes: Buffer | undefined): void {
    this.#total ^= this.#checksums.get(key) ?? 0;
    if (!bytes) return void this.#checksums.delete(key);
    const checksum = crc32(bytes, crc32(key)) | 0;
    this.#checksums.set(key, checksum);
    this.#total ^= checksum;
  }
}
