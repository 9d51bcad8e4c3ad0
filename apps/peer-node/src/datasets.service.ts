import { setTimeout } from 'node:timers/promises';
import { Injectable, type OnModuleDestroy } from '@nestjs/common';
import { Subject } from 'rxjs';
import { loadDataset, type DatasetSource } from '#control';
import { Log } from '#log';
import { Datasets, type Dataset } from '#operators';
import { PeerSettings } from './peer-settings.js';

const RETRY_MS = 1000;

interface Holding {
  readonly stop: AbortController;
  dataset?: Dataset;
}

/** Holds the catalogues and regions that the peer's pipelines read. It loads them from the log, beside the peer's other work. */
@Injectable()
export class DatasetsService implements OnModuleDestroy {
  readonly loaded = new Subject<void>();
  /** By topic. */
  readonly #held = new Map<string, Holding>();

  constructor(
    private readonly log: Log,
    private readonly settings: PeerSettings,
  ) {}

  /** Pipelines keep what they were given, so the others can go. */
  follow(sources: readonly DatasetSource[]): void {
    const topics = new Set(sources.map(({ topic }) => topic));
    for (const [topic, { stop }] of this.#held) if (!topics.has(topic) && this.#held.delete(topic)) stop.abort();
    for (const source of sources) {
      if (this.#held.has(source.topic)) continue;
      const holding = { stop: new AbortController() };
      this.#held.set(source.topic, holding);
      void this.#loadPersistently(source, holding);
    }
  }

  /** Undefined while one of them is loading. */
  get(sources: readonly DatasetSource[]): Datasets | undefined {
    const entries = sources.flatMap((source) => {
      const dataset = this.#held.get(source.topic)?.dataset;
      return dataset ? [[source, dataset] as const] : [];
    });
    return entries.length === sources.length ? new Datasets(entries) : undefined;
  }

  onModuleDestroy(): void {
    this.follow([]);
  }

  async #loadPersistently(source: DatasetSource, holding: Holding): Promise<void> {
    const { signal } = holding.stop;
    for (let attempt = 1; !signal.aborted && !holding.dataset; attempt++) {
      try {
        holding.dataset = await loadDataset(this.log, source, signal);
      } catch (error) {
        if (attempt === 1 && !signal.aborted)
          this.settings.logger.warn(
            { ...source, reason: (error as Error).message },
            'loading failed, and is tried again',
          );
        await setTimeout(RETRY_MS, undefined, { signal }).catch(() => undefined);
      }
    }
    if (!signal.aborted) this.loaded.next();
  }
}
