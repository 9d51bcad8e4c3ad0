import { entryMemory } from '../checkpoint/entries.js';
import { memberOfKey } from '../checkpoint/saved-task.js';

/** The group of the entries that belong to no member. */
const COMMON = '';

interface MemberEntries {
  /** The values are Latin-1 text, which takes a fraction of the memory of as many small Buffers. */
  readonly values: Map<string, string>;
  memoryBytes: number;
}

/** A copy of a checkpoint's entries, grouped by member, from which a pipeline can restart without a new claim. */
export class EntryCache {
  readonly #groups = new Map<string, MemberEntries>();

  constructor(saved: ReadonlyMap<string, Buffer>) {
    this.apply(saved);
  }

  get members(): string[] {
    return [...this.#groups.keys()].filter((member) => member !== COMMON);
  }

  get(key: string): Buffer | undefined {
    const text = this.#groups.get(memberOfKey(key) ?? COMMON)?.values.get(key);
    return text === undefined ? undefined : Buffer.from(text, 'latin1');
  }

  /** Without a member, this and `entriesOf` give the entries that belong to the pipeline as a whole. */
  keysOf(member = COMMON): Iterable<string> {
    return this.#groups.get(member)?.values.keys() ?? [];
  }

  *entriesOf(member = COMMON): Generator<[key: string, bytes: Buffer]> {
    for (const [key, text] of this.#groups.get(member)?.values ?? []) yield [key, Buffer.from(text, 'latin1')];
  }

  all(): Map<string, Buffer> {
    return new Map([...this.#groups.keys()].flatMap((member) => [...this.entriesOf(member)]));
  }

  /** Estimates the memory that the member's state takes while its query runs. */
  memoryOf(member: string): number {
    return this.#groups.get(member)?.memoryBytes ?? 0;
  }

  apply(changes: ReadonlyMap<string, Buffer | undefined>): void {
    for (const [key, bytes] of changes) {
      const member = memberOfKey(key) ?? COMMON;
      const group = this.#groups.get(member) ?? { values: new Map<string, string>(), memoryBytes: 0 };
      if (key.startsWith('state/'))
        group.memoryBytes += entryMemory(bytes?.length) - entryMemory(group.values.get(key)?.length);
      if (bytes) group.values.set(key, bytes.toString('latin1'));
      else group.values.delete(key);
      if (group.values.size > 0) this.#groups.set(member, group);
      else this.#groups.delete(member);
    }
  }
}
