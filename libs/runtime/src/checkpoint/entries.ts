import { Packr } from 'msgpackr';

const ENTRY_BYTES_MAX = 8 * 2 ** 20;
const packr = new Packr({ useRecords: false, useBigIntExtension: true });

/** By key. `undefined` removes an entry. */
export type EntryChanges = Map<string, Buffer | undefined>;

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
export class Entries {
  readonly #saved: Map<string, Buffer>;
  #changes: EntryChanges = new Map();

  constructor(saved: Iterable<readonly [string, Buffer]>) {
    this.#saved = new Map(saved);
  }

  get hasChanges(): boolean {
    return this.#changes.size > 0;
  }

  /** Hands a saved entry over, once. */
  take<Value>(key: string): Value | undefined {
    const bytes = this.#saved.get(key);
    this.#saved.delete(key);
    return unpackEntry(bytes);
  }

  /** Hands over the saved entries `kind/NAME`, by name. */
  takeAll<Value>(kind: string): Map<string, Value> {
    const keys = [...this.#saved.keys()].filter((key) => key.startsWith(`${kind}/`));
    return new Map(keys.map((key) => [key.slice(kind.length + 1), this.take(key) as Value]));
  }

  /** `undefined` removes the entry. */
  set(key: string, value: unknown): void {
    this.#changes.set(key, value === undefined ? undefined : packEntry(value));
  }

  takeChanges(): EntryChanges {
    const changes = this.#changes;
    this.#changes = new Map();
    return changes;
  }
}
