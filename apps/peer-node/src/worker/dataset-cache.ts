import { pause } from '#common';
import { loadDataset, type DatasetLocation } from '#control';
import type { LogReader } from '#log';
import { Datasets, type LoadedDataset } from '#operators';

const RETRY_MS = 1000;

/** A pipeline that reads catalogues or regions. */
export interface DatasetUser {
  onLoad(): void;
  /** Is called once for each version whose first loading fails. */
  onFailure(source: DatasetLocation, reason: string): void;
}

interface CachedDataset {
  readonly stop: AbortController;
  readonly users: Set<DatasetUser>;
  dataset?: LoadedDataset;
}

/** Holds the catalogues and regions that one thread's pipelines read, and loads them from the log in the background. */
export class DatasetCache {
  /** The datasets, by their topics. */
  readonly #held = new Map<string, CachedDataset>();

  constructor(private readonly log: LogReader) {}

  /** Sets what a user needs, and returns it, or undefined while some is loading. What was returned stays usable. */
  use(user: DatasetUser, sources: readonly DatasetLocation[]): Datasets | undefined {
    const topics = new Set(sources.map(({ topic }) => topic));
    for (const [topic, { stop, users }] of this.#held) {
      if (!topics.has(topic)) users.delete(user);
      if (users.size === 0 && this.#held.delete(topic)) stop.abort();
    }
    const entries = sources.flatMap((source) => {
      const { users, dataset } = this.#held.get(source.topic) ?? this.#startLoading(source);
      users.add(user);
      return dataset ? [[source, dataset] as const] : [];
    });
    return entries.length === sources.length ? new Datasets(entries) : undefined;
  }

  #startLoading(source: DatasetLocation): CachedDataset {
    const holding = { stop: new AbortController(), users: new Set<DatasetUser>() };
    this.#held.set(source.topic, holding);
    void this.#loadPersistently(source, holding);
    return holding;
  }

  async #loadPersistently(source: DatasetLocation, holding: CachedDataset): Promise<void> {
    const { signal } = holding.stop;
    for (let attempt = 1; !signal.aborted && !holding.dataset; attempt++) {
      try {
        holding.dataset = await loadDataset(this.log, source, signal);
      } catch (error) {
        if (attempt === 1) for (const user of holding.users) user.onFailure(source, (error as Error).message);
        await pause(RETRY_MS, signal);
      }
    }
    for (const user of [...holding.users]) user.onLoad();
  }
}
