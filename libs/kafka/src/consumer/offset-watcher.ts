import { pause, type TopicPartition } from '#common';
import type { Cluster } from '../connections/cluster.js';
import { Connections } from '../connections/connections.js';
import { keyOf } from '../partitions.js';
import { fetchPartitions } from '../protocol/fetch.js';

/** How long a poll waits at the broker. */
const POLL_MS = { long: 500, short: 20 };
/** A partition is still polled for this long after its last waiter has left, since that waiter is likely to return. */
const LINGER_MS = 5000;
const FAULT_PAUSE_MS = 100;

interface Watch extends TopicPartition {
  /** The highest stable end that is known for the partition. */
  offset: number;
  lastWantedMs: number;
  /** Whether the partition was added after the present long poll had begun. */
  isLate: boolean;
  /** The functions that wake the waiters, each with the offset that it waits for. */
  readonly waiters: Map<() => void, number>;
}

type Watches = Map<string, Watch>;
type PollKind = keyof typeof POLL_MS;

/**
 * Waits for new messages in any number of partitions, with one long poll for each broker. A poll can't be changed or
 * cancelled, so partitions that are added meanwhile get short polls on a second connection until the next long poll.
 */
export class OffsetWatcher {
  readonly #connections: Record<PollKind, Connections>;
  readonly #byBroker = new Map<string, Watches>();
  readonly #shortPolled = new Set<Watches>();

  constructor(private readonly cluster: Cluster) {
    this.#connections = { long: new Connections(cluster.settings), short: new Connections(cluster.settings) };
  }

  /** Resolves when the stable end passes the offset, on abort, or on an error, which the caller's fetch then meets. */
  async waitPast(target: TopicPartition, offset: number, signal: AbortSignal): Promise<void> {
    const address = await this.cluster.retrying([target.topic], () => this.cluster.leaderOf(target));
    const key = keyOf(target);
    const polled = this.#byBroker.get(address);
    const watches = polled ?? new Map<string, Watch>();
    const watch: Watch = watches.get(key) ?? { ...target, offset, lastWantedMs: 0, isLate: true, waiters: new Map() };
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
      if (!polled) void this.#pollAll(address, watches);
      else if (watch.isLate && !this.#shortPolled.has(watches)) void this.#pollLate(address, watches);
    });
  }

  close(): void {
    for (const connections of Object.values(this.#connections)) connections.close();
  }

  async #pollAll(address: string, watches: Watches): Promise<void> {
    this.#byBroker.set(address, watches);
    while (watches.size > 0) {
      for (const watch of watches.values()) watch.isLate = false;
      await this.#poll('long', address, [...watches.values()], watches);
    }
    this.#byBroker.delete(address);
  }

  async #pollLate(address: string, watches: Watches): Promise<void> {
    const findLate = (): Watch[] => [...watches.values()].filter(({ isLate }) => isLate);
    this.#shortPolled.add(watches);
    for (let late = findLate(); late.length > 0; late = findLate()) await this.#poll('short', address, late, watches);
    this.#shortPolled.delete(watches);
  }

  async #poll(kind: PollKind, address: string, asked: readonly Watch[], watches: Watches): Promise<void> {
    const polling = this.#connections[kind].request(address, (broker) =>
      fetchPartitions(broker, asked, { maxBytes: 1, waitMs: POLL_MS[kind] }),
    );
    const answers = await polling.catch(async () => void (await pause(FAULT_PAUSE_MS)));
    const byKey = new Map(answers?.map((answer) => [keyOf(answer), answer]));
    for (const watch of asked) {
      const key = keyOf(watch);
      // The other kind of poll may have dropped this watch meanwhile.
      if (watches.get(key) !== watch) continue;
      const { error, stableEnd = 0 } = byKey.get(key) ?? {};
      const hasFailed = !answers || error !== undefined;
      watch.offset = Math.max(watch.offset, stableEnd);
      for (const [wake, offset] of watch.waiters) if (hasFailed || watch.offset > offset) wake();
      if (hasFailed || (watch.waiters.size === 0 && performance.now() - watch.lastWantedMs > LINGER_MS))
        watches.delete(key);
    }
  }
}
