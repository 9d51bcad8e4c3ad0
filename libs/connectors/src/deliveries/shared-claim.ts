import assert from 'node:assert';
import { setImmediate } from 'node:timers/promises';
import type { Claim, Commit, StateChanges } from '#log';

/** Each key of a connector's checkpoint starts with the name of its part: a delivery's id, or `LIST_PART`. */
const PART_NAME = /^(?:[\da-f-]{36}|list)(?=\/)/;
export const LIST_PART = 'list';

/**
 * The changes that give every key the name of its part. StarGlobe 0.1 named a connector after its first delivery, and
 * stored the entries of that one under bare keys.
 */
export function migrateBareKeys(saved: Claim['saved'], connector: string): StateChanges {
  const [, delivery] = connector.split('.');
  const changes = new Map<string, Buffer | undefined>();
  for (const [key, value] of saved)
    if (!PART_NAME.test(key)) changes.set(key, undefined).set(`${delivery}/${key}`, value);
  return changes;
}

/** A checkpoint's entries, grouped by the names of their parts. */
export class CheckpointParts {
  readonly #entries = new Map<string, Map<string, Buffer>>();

  /** Keys that don't start with the name of a part are left out. */
  constructor(...changes: StateChanges[]) {
    for (const own of changes) this.apply(own);
  }

  get names(): string[] {
    return [...this.#entries.keys()];
  }

  /** Returns a copy of a part's entries, with the part's name taken off their keys. */
  entriesOf(name: string): Map<string, Buffer> {
    return new Map(this.#entries.get(name));
  }

  apply(changes: StateChanges): void {
    for (const [key, value] of changes) {
      const name = PART_NAME.exec(key)?.[0];
      if (name === undefined) continue;
      const entries = this.#entries.get(name) ?? new Map<string, Buffer>();
      if (value) entries.set(key.slice(name.length + 1), value);
      else entries.delete(key.slice(name.length + 1));
      if (entries.size > 0) this.#entries.set(name, entries);
      else this.#entries.delete(name);
    }
  }
}

/** Lets several deliveries share one claim. The commits that come during a transaction share the next one. */
export class SharedClaim {
  /** The entries as they will be once the waiting commits are stored. */
  readonly #parts: CheckpointParts;
  #waiting: Commit[] = [];
  #last: Promise<void> = Promise.resolve();

  /** After a failed commit the claim is unusable, so `onFailure` is called at most once and later commits fail too. */
  constructor(
    private readonly claim: Pick<Claim, 'saved' | 'commit'>,
    private readonly onFailure: (error: unknown) => void,
  ) {
    this.#parts = new CheckpointParts(claim.saved);
  }

  /** The names of the parts that have entries. */
  get names(): string[] {
    return this.#parts.names;
  }

  /** Resolves when all commits so far are stored. */
  get committed(): Promise<void> {
    return this.#last;
  }

  /** The claim as one delivery sees it. Releasing it refuses that delivery's later commits, and leaves the others alone. */
  partOf(name: string): Claim {
    let isReleased = false;
    return {
      saved: this.#parts.entriesOf(name),
      commit: (commit) => {
        if (isReleased) return Promise.reject(new Error('the delivery has been stopped'));
        const state = new Map([...commit.state].map(([key, value]) => [`${name}/${key}`, value]));
        return this.commit({ ...commit, state });
      },
      release: () => {
        isReleased = true;
        return Promise.resolve();
      },
    };
  }

  /** Removes a part's entries. */
  drop(name: string): Promise<void> {
    const keys = [...this.#parts.entriesOf(name).keys()];
    if (keys.length === 0) return Promise.resolve();
    return this.partOf(name).commit({ outputs: [], state: new Map(keys.map((key) => [key, undefined])) });
  }

  commit(commit: Commit): Promise<void> {
    assert(commit.outputs.length === 0 && !commit.appends?.size, 'a delivery writes no records');
    this.#parts.apply(commit.state);
    if (this.#waiting.push(commit) === 1) this.#last = this.#last.then(() => this.#commitWaiting());
    return this.#last;
  }

  async #commitWaiting(): Promise<void> {
    // This pause lets deliveries that have woken at the same time share the commit.
    await setImmediate();
    const commits = this.#waiting.splice(0);
    try {
      await this.claim.commit({
        outputs: [],
        messages: commits.flatMap(({ messages = [] }) => messages),
        state: new Map(commits.flatMap(({ state }) => [...state])),
      });
    } catch (error) {
      this.onFailure(error);
      throw error;
    }
  }
}
