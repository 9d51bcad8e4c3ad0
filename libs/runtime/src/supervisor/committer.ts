import type { Claim, Commit } from '#log';
import { ENTRY_COST_BYTES } from '../checkpoint/entries.js';

/** A transaction takes no more commits of isolated pipelines once it holds this many of their bytes. */
const BACKGROUND_BYTES = 4 * 2 ** 20;

interface PendingCommit {
  readonly commit: Commit;
  readonly resolve: () => void;
  readonly reject: (error: Error) => void;
}

function sizeOf({ outputs, state }: Commit): number {
  let bytes = outputs.reduce((sum, output) => sum + output.bytes.length, 0);
  for (const value of state.values()) bytes += ENTRY_COST_BYTES + (value?.length ?? 0);
  return bytes;
}

function isEmpty({ outputs, state, appends, messages = [], joined }: Commit): boolean {
  return outputs.length + state.size + messages.length + (appends?.size ?? 0) + (joined?.size ?? 0) === 0;
}

/** Only the first commit can be the shared pipeline's, so only it can have connectors' items and messages. */
function merge(commits: readonly Commit[]): Commit {
  if (commits.length === 1) return commits[0];
  return {
    ...commits[0],
    outputs: commits.flatMap(({ outputs }) => outputs),
    state: new Map(commits.flatMap(({ state }) => [...state])),
  };
}

/**
 * Lets several pipelines commit through one claim. Commits that wait at the same time share a transaction, and the
 * shared pipeline goes before the isolated ones. After one failure the claim is unusable, and all later commits fail.
 */
export class Committer {
  /** Rejects with the error of the first commit that fails. */
  readonly failure: Promise<never>;
  #fail!: (error: Error) => void;
  #error: Error | undefined;
  readonly #shared: PendingCommit[] = [];
  readonly #isolated: PendingCommit[] = [];
  readonly #open = new Set<Promise<void>>();
  #isWriting = false;

  /** `prepare` completes each transaction just before it is written, in the order of writing. */
  constructor(
    private readonly claim: Pick<Claim, 'commit'>,
    private readonly prepare: (commit: Commit) => Commit,
  ) {
    this.failure = new Promise((_, reject) => (this.#fail = reject));
    this.failure.catch(() => undefined);
  }

  async commit(commit: Commit, isIsolated: boolean): Promise<void> {
    const done = new Promise<void>((resolve, reject) =>
      (isIsolated ? this.#isolated : this.#shared).push({ commit, resolve, reject }),
    );
    this.#open.add(done);
    if (!this.#isWriting) void this.#drain();
    await done.finally(() => this.#open.delete(done));
  }

  /** Waits for the commits that have been asked for so far. */
  async settle(): Promise<void> {
    await Promise.all(this.#open);
    if (this.#error) throw this.#error;
  }

  async #drain(): Promise<void> {
    this.#isWriting = true;
    while (this.#shared.length + this.#isolated.length > 0) {
      const taken = this.#takeNext();
      try {
        if (this.#error) throw this.#error;
        const commit = this.prepare(merge(taken.map((pending) => pending.commit)));
        if (!isEmpty(commit)) await this.claim.commit(commit);
        for (const { resolve } of taken) resolve();
      } catch (error) {
        this.#error = error as Error;
        this.#fail(this.#error);
        for (const { reject } of taken) reject(this.#error);
      }
    }
    this.#isWriting = false;
  }

  #takeNext(): PendingCommit[] {
    const taken = this.#shared.splice(0, 1);
    for (let bytes = 0; this.#isolated.length > 0 && bytes < BACKGROUND_BYTES;) {
      const [next] = this.#isolated.splice(0, 1);
      bytes += sizeOf(next.commit);
      taken.push(next);
    }
    return taken;
  }
}
