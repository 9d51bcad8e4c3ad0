import { Packr } from 'msgpackr';

const ENTRY_BYTES_MAX = 8 * 2 ** 20;
/** Storing an entry takes about as long as storing this many bytes of a record. */
export const ENTRY_COST_BYTES = 1024;
/** An entry takes memory twice: as objects in its query, and as a copy in the main thread. */
const ENTRY_MEMORY = { bytes: 500, perStoredByte: 4 };
const packr = new Packr({ useRecords: false, useBigIntExtension: true });

/** The new values of a checkpoint's entries, by key. `undefined` removes an entry. */
export type EntryChanges = Map<string, Buffer | undefined>;

/** Estimates the memory that an entry of this stored size takes while its query runs. An absent entry takes none. */
export function entryMemory(storedBytes: number | undefined): number {
  return storedBytes === undefined ? 0 : ENTRY_MEMORY.bytes + ENTRY_MEMORY.perStoredByte * storedBytes;
}

export function packEntry(value: unknown): Buffer {
  const bytes = Buffer.from(packr.pack(value));
  if (bytes.length > ENTRY_BYTES_MAX)
    throw new Error(`a piece of state is larger than ${ENTRY_BYTES_MAX / 2 ** 20} MB`);
  return bytes;
}

export function unpackEntry<Value>(bytes: Buffer | undefined): Value | undefined {
  return bytes && (packr.unpack(bytes) as Value);
}

/** Some of a checkpoint's entries as they were saved, and the changes that wait for the next commit. */
export class CheckpointEntries {
  readonly #saved: Map<string, Buffer>;
  #changes: EntryChanges = new Map();

  constructor(saved: Iterable<readonly [string, Buffer]>) {
    this.#saved = new Map(saved);
  }

  get hasChanges(): boolean {
    return this.#changes.size > 0;
  }

  /** Returns a saved entry and drops the copy, so each entry can be taken only once. */
  take<Value>(key: string): Value | undefined {
    const bytes = this.#saved.get(key);
    this.#saved.delete(key);
    return unpackEntry(bytes);
  }

  /** Takes all saved entries whose keys are `kind/NAME`, and returns them by name. */
  takeAll<Value>(kind: string): Map<string, Value> {
    const keys = [...this.#saved.keys()].filter((key) => key.startsWith(`${kind}/`));
    return new Map(keys.map((key) => [key.slice(kind.length + 1), this.take(key) as Value]));
  }

  /** Stages a change for the next commit. `undefined` removes the entry. */
  set(key: string, value: unknown): void {
    this.#changes.set(key, value === undefined ? undefined : packEntry(value));
  }

  takeChanges(): EntryChanges {
    const changes = this.#changes;
    this.#changes = new Map();
    return changes;
  }
}
