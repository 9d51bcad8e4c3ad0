import assert from 'node:assert';
import { setImmediate } from 'node:timers/promises';
import type { Claim, Commit } from '#log';

/** A delivery's id, which starts the keys of its entries. The delivery that a connector was made for has the bare keys. */
const SCOPE = /^[\da-f-]{36}\//;

function scopeOf(key: string): string {
  return SCOPE.exec(key)?.[0] ?? '';
}

/** Lends one claim to several deliveries. The commits that come during a transaction share the next. */
export class SharedClaim {
  readonly #saved = new Map<string, Map<string, Buffer>>();
  #waiting: Commit[] = [];
  #last: Promise<void> = Promise.resolve();

  constructor(private readonly claim: Claim) {
    for (const [key, value] of claim.saved) {
      const scope = scopeOf(key);
      this.#saved.set(scope, (this.#saved.get(scope) ?? new Map<string, Buffer>()).set(key.slice(scope.length), value));
    }
  }

  /** The claim as one delivery sees it. Releasing is left to whoever has lent it. */
  partOf({ id, isFounder }: { id: string; isFounder: boolean }): Claim {
    const scope = isFounder ? '' : `${id}/`;
    const saved = this.#saved.get(scope) ?? new Map<string, Buffer>();
    this.#saved.delete(scope);
    return {
      saved,
      commit: (commit) =>
        this.#commit({ ...commit, state: new Map([...commit.state].map(([key, value]) => [scope + key, value])) }),
      release: () => Promise.resolve(),
    };
  }

  /** Removes the entries of the deliveries that have taken no part. */
  async dropOthers(): Promise<void> {
    const keys = [...this.#saved].flatMap(([scope, entries]) => [...entries.keys()].map((key) => scope + key));
    this.#saved.clear();
    if (keys.length > 0) await this.#commit({ outputs: [], state: new Map(keys.map((key) => [key, undefined])) });
  }

  /** A failure spends the claim, so it is also that of all later commits. */
  #commit(commit: Commit): Promise<void> {
    assert(commit.outputs.length === 0 && !commit.appends?.size, 'a delivery writes no records');
    if (this.#waiting.push(commit) === 1) this.#last = this.#last.then(() => this.#commitWaiting());
    return this.#last;
  }

  async #commitWaiting(): Promise<void> {
    // Deliveries that have woken together get to commit together.
    await setImmediate();
    const commits = this.#waiting.splice(0);
    await this.claim.commit({
      outputs: [],
      messages: commits.flatMap(({ messages = [] }) => messages),
      state: new Map(commits.flatMap(({ state }) => [...state])),
    });
  }
}
