import type { Commit, HostClaim } from '#log';
import { EntryCache } from './entry-cache.js';

interface OpenCheckpoint {
  readonly generation: number;
  readonly cache: EntryCache;
}

/** The checkpoints of a pipeline's connectors. Each joins the pipeline's claim, unless the claim is its own. */
export class ConnectorCheckpoints {
  readonly #claimed = new Map<string, OpenCheckpoint>();

  /** `own` is given for a pipeline without queries, and names the connector that the claim was made for. */
  constructor(
    private readonly claim: HostClaim,
    private readonly own?: { readonly id: string; readonly generation: number },
  ) {
    if (own) this.#claimed.set(own.id, { generation: own.generation, cache: new EntryCache(claim.saved) });
  }

  /** Returns a connector's saved entries. Throws Fenced if its checkpoint has had a higher generation. */
  async open(id: string, generation: number): Promise<Map<string, Buffer>> {
    if (this.#claimed.get(id)?.generation !== generation)
      this.#claimed.set(id, { generation, cache: new EntryCache(await this.claim.join(id, generation)) });
    return (this.#claimed.get(id) as OpenCheckpoint).cache.all();
  }

  async close(id: string): Promise<void> {
    if (id !== this.own?.id && this.#claimed.delete(id)) await this.claim.leave(id);
  }

  async closeAll(): Promise<void> {
    for (const id of [...this.#claimed.keys()]) await this.close(id);
  }

  /** Copies a transaction's changes into the caches, and makes those of `own` the state of the claim itself. */
  prepare(commit: Commit): Commit {
    for (const [id, state] of commit.joined ?? []) this.#claimed.get(id)?.cache.apply(state);
    if (!this.own) return commit;
    return { ...commit, state: commit.joined?.get(this.own.id) ?? new Map(), joined: undefined };
  }
}
