import type { Commit, HostClaim } from '#log';
import { EntryCache } from './entry-cache.js';

interface Claimed {
  readonly generation: number;
  readonly cache: EntryCache;
}

/** The checkpoints of a pipeline's inputs and outputs. Each joins the pipeline's claim, unless the claim is its own. */
export class ConnectorCheckpoints {
  readonly #claimed = new Map<string, Claimed>();

  /** `own` is the connector that the claim was made for, in a pipeline without queries. */
  constructor(
    private readonly claim: HostClaim,
    private readonly own?: { readonly id: string; readonly generation: number },
  ) {
    if (own) this.#claimed.set(own.id, { generation: own.generation, cache: new EntryCache(claim.saved) });
  }

  /** Throws Fenced if the checkpoint has had a higher generation. */
  async open(id: string, generation: number): Promise<Map<string, Buffer>> {
    if (this.#claimed.get(id)?.generation !== generation)
      this.#claimed.set(id, { generation, cache: new EntryCache(await this.claim.join(id, generation)) });
    return (this.#claimed.get(id) as Claimed).cache.all();
  }

  async close(id: string): Promise<void> {
    if (id !== this.own?.id && this.#claimed.delete(id)) await this.claim.leave(id);
  }

  async closeAll(): Promise<void> {
    for (const id of [...this.#claimed.keys()]) await this.close(id);
  }

  /** Completes a transaction. */
  prepare(commit: Commit): Commit {
    for (const [id, state] of commit.joined ?? []) this.#claimed.get(id)?.cache.apply(state);
    if (!this.own) return commit;
    return { ...commit, state: commit.joined?.get(this.own.id) ?? new Map(), joined: undefined };
  }
}
