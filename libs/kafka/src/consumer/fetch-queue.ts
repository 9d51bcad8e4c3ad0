import type { TopicPartition } from '#common';
import { splitBatches } from '../batches/decode-batch.js';
import type { Cluster } from '../connections/cluster.js';
import { ConnectionLost, type Connections } from '../connections/connections.js';
import { keyOf } from '../partitions.js';
import { fetchPartitions, type FetchedPartition, type FetchOptions } from '../protocol/fetch.js';

/** The limit for the whole answer to one request, over all its partitions. */
const ANSWER_BYTES_MAX = 16 * 2 ** 20;

type PartitionFetch = TopicPartition & Omit<FetchOptions, 'waitMs'> & { readonly offset: number };

interface QueuedFetch {
  readonly request: PartitionFetch;
  readonly resolve: (fetched: FetchedPartition) => void;
  readonly reject: (error: unknown) => void;
}

/** Whether a partition has data but got no whole batch. Kafka guarantees one only to a request's first partition. */
function isCrowdedOut({ offset, seesUncommitted }: PartitionFetch, answer: FetchedPartition): boolean {
  const end = seesUncommitted ? answer.logEnd : answer.stableEnd;
  return !answer.error && offset < end && splitBatches(answer.bytes).length === 0;
}

/** Combines the fetches from one broker: those that arrive during a request share the next one. */
export class FetchQueue {
  static readonly #queues = new WeakMap<Cluster, Map<string, FetchQueue>>();
  #queue: QueuedFetch[] = [];
  #isFetching = false;

  private constructor(
    private readonly connections: Connections,
    private readonly address: string,
  ) {}

  static of(cluster: Cluster, address: string): FetchQueue {
    const queues = this.#queues.get(cluster) ?? new Map<string, FetchQueue>();
    const queue = queues.get(address) ?? new FetchQueue(cluster.shared, address);
    this.#queues.set(cluster, queues.set(address, queue));
    return queue;
  }

  fetch(request: PartitionFetch): Promise<FetchedPartition> {
    return new Promise((resolve, reject) => {
      this.#queue.push({ request, resolve, reject });
      if (!this.#isFetching) void this.#drain();
    });
  }

  async #drain(): Promise<void> {
    this.#isFetching = true;
    while (this.#queue.length > 0) {
      const crowdedOut = await this.#serve(this.#takeGroup());
      await Promise.all(crowdedOut.map((waiting) => this.#serve([waiting])));
    }
    this.#isFetching = false;
  }

  /** Takes the queued fetches that can share a request, which has one isolation level and names each partition once. */
  #takeGroup(): QueuedFetch[] {
    const group = new Map<string, QueuedFetch>();
    const later: QueuedFetch[] = [];
    for (const waiting of this.#queue) {
      const key = keyOf(waiting.request);
      if (group.has(key) || waiting.request.seesUncommitted !== this.#queue[0].request.seesUncommitted)
        later.push(waiting);
      else group.set(key, waiting);
    }
    this.#queue = later;
    return [...group.values()];
  }

  /** Sends one request for the group, and returns the fetches that were crowded out and must be sent again alone. */
  async #serve(group: readonly QueuedFetch[]): Promise<QueuedFetch[]> {
    const requests = group.map(({ request }) => request);
    const options = { maxBytes: ANSWER_BYTES_MAX, seesUncommitted: requests[0].seesUncommitted };
    try {
      const answers = await this.connections.request(this.address, (broker) =>
        fetchPartitions(broker, requests, options),
      );
      const byKey = new Map(answers.map((answer) => [keyOf(answer), answer]));
      const crowdedOut: QueuedFetch[] = [];
      for (const waiting of group) {
        const answer = byKey.get(keyOf(waiting.request));
        if (!answer) throw new ConnectionLost(`${this.address} left ${waiting.request.topic} out of its answer`);
        if (group.length > 1 && isCrowdedOut(waiting.request, answer)) crowdedOut.push(waiting);
        else waiting.resolve(answer);
      }
      return crowdedOut;
    } catch (error) {
      // The queued fetches fail too, since they would only wait for the same error.
      for (const { reject } of [...group, ...this.#queue.splice(0)]) reject(error);
      return [];
    }
  }
}
