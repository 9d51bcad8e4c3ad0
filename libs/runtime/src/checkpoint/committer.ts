import type { Claim, Commit } from '#log';

/** A transaction takes no further commit of isolated pipelines once it has this much of theirs. */
const BACKGROUND_BYTES = 4 * 2 ** 20;
/** Storing an entry takes about as long as storing this many bytes of a record. */
export const ENTRY_COST_BYTES = 1024;

interface Waiting {
  readonly commit: Commit;
  readonly resolve: () => void;
  readonly reject: (error: Error) => void;
}

function sizeOf({ outputs, state }: Commit): number {
  let bytes = outputs.reduce((sum, output) => sum + output.bytes.length, 0);
  for (const value of state.values()) bytes += ENTRY_COST_BYTES + (value?.length ?? 0);
  return bytes;
}

/** Only the shared pipeline has sources and deliveries, and it has one commit under way at a time. */
function merge(commits: readonly Commit[]): Commit {
  if (commits.length === 1) return commits[0];
  return {
    ...commits[0],
    outputs: commits.flatMap(({ outputs }) => outputs),
    state: new Map(commits.flatMap(({ state }) => [...state])),
  };
}

/**
 * Lets several pipelines commit through one claim. Those that wait together share a transaction, and the shared pipeline
 * goes before the isolated ones. A failure spends the claim, so it is also that of all later commits.
 */
export class Committer {
  /** Rejects with the failure that has spent the claim. */
  readonly failure: Promise<never>;
  #fail!: (error: Error) => void;
  #error: Error | undefined;
  readonly #shared: Waiting[] = [];
  readonly #isolated: Waiting[] = [];
  readonly #open = new Set<Promise<void>>();
  #isWriting = false;

  /** `prepare` has the last word on each transaction, in the order in which they are made. */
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
        await this.#write(this.prepare(merge(taken.map(({ commit }) => commit))));
        for (const { resolve } of taken) resolve();
      } catch (error) {
        this.#error = error as Error;
        this.#fail(this.#error);
        for (const { reject } of taken) reject(this.#error);
      }
    }
    this.#isWriting = false;
  }

  #takeNext(): Waiting[] {
    const taken = this.#shared.splice(0, 1);
    for (let bytes = 0; this.#isolated.length > 0 && bytes < BACKGROUND_BYTES;) {
      const [next] = this.#isolated.splice(0, 1);
      bytes += sizeOf(next.commit);
      taken.push(next);
    }
    return taken;
  }

  async #write(commit: Commit): Promise<void> {
    const { outputs, state, appends, messages = [], joined } = commit;
    if (outputs.length + state.size + messages.length + (appends?.size ?? 0) + (joined?.size ?? 0) > 0)
      await this.claim.commit(commit);
  }
}
