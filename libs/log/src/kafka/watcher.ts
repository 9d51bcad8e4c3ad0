import { setTimeout } from 'node:timers/promises';
import type { Partition } from '../log.js';
import type { Cluster } from './cluster.js';
import { Connections } from './connections.js';
import { fetchPartitions } from './fetch.js';
import { keyOf } from './producer.js';

/** How long a poll waits at the broker, and so at most how late the first news of a partition is. */
const POLL_MS = 500;
/** A partition stays in the polls for this long after its last waiter, who is likely to be back. */
const LINGER_MS = 5000;
const FAULT_PAUSE_MS = 100;

interface Watch extends Partition {
  /** The furthest stable end that is known. */
  offset: number;
  lastWantedMs: number;
  readonly waiters: Map<() => void, number>;
}

/** Waits for any number of partitions with one long poll for each broker. */
export class Watcher {
  readonly #connections: Connections;
  readonly #byBroker = new Map<string, Map<string, Watch>>();

  constructor(private readonly cluster: Cluster) {
    this.#connections = new Connections(cluster.settings);
  }

  /** Resolves when the stable end is past the offset, or on abort. Also on any fault, which the caller's own fetch then meets. */
  async beyond(target: Partition, offset: number, signal: AbortSignal): Promise<void> {
    const address = await this.cluster.retrying([target.topic], () => this.cluster.leaderOf(target));
    const key = keyOf(target);
    const polled = this.#byBroker.get(address);
    const watches = polled ?? new Map<string, Watch>();
    const watch = watches.get(key) ?? { ...target, offset, lastWantedMs: 0, waiters: new Map<() => void, number>() };
    if (signal.aborted || watch.offset > offset) return;
    watch.offset = offset;
    watches.set(key, watch);
    await new Promise<void>((resolve) => {
      const wake = (): void => {
        watch.waiters.delete(wake);
        watch.lastWantedMs = performance.now();
        signal.removeEventListener('abort', wake);
        resolve();
      };
      watch.waiters.set(wake, offset);
      signal.addEventListener('abort', wake);
      if (!polled) void this.#poll(address, watches);
    });
  }

  close(): void {
    this.#connections.close();
  }

  async #poll(address: string, watches: Map<string, Watch>): Promise<void> {
    this.#byBroker.set(address, watches);
    while (watches.size > 0) {
      const polling = this.#connections.request(address, (broker) =>
        fetchPartitions(broker, [...watches.values()], { maxBytes: 1, waitMs: POLL_MS }),
      );
      const answers = await polling.catch(() => setTimeout(FAULT_PAUSE_MS, undefined));
      const byKey = new Map(answers?.map((answer) => [keyOf(answer), answer]));
      for (const [key, watch] of watches) {
        const { error, stableEnd = 0 } = byKey.get(key) ?? {};
        const hasFailed = !answers || error !== undefined;
        watch.offset = Math.max(watch.offset, stableEnd);
        for (const [wake, offset] of watch.waiters) if (hasFailed || watch.offset > offset) wake();
        if (hasFailed || (watch.waiters.size === 0 && performance.now() - watch.lastWantedMs > LINGER_MS))
          watches.delete(key);
      }
    }
    this.#byBroker.delete(address);
  }
}
