import type { TopicPartition } from '#common';
import {
  batchEnd,
  batchStart,
  DAMAGED_FETCHES_MAX,
  DamagedBatch,
  decodeBatch,
  splitBatches,
  type Message,
  type MessageBatch,
} from '../batches/decode-batch.js';
import { errorType, type Cluster } from '../connections/cluster.js';
import type { Connections } from '../connections/connections.js';
import { committedMessages, fetchPartitions, type FetchedPartition, type FetchOptions } from '../protocol/fetch.js';
import { listOffsets } from '../protocol/offset-requests.js';
import { FetchQueue } from './fetch-queue.js';

interface FetchedMessages extends Pick<FetchedPartition, 'logStart' | 'stableEnd' | 'logEnd'> {
  readonly batches: readonly MessageBatch[];
  /** The committed messages, from the requested offset on. */
  readonly messages: readonly Message[];
  /** The offset for the next fetch. */
  readonly next: number;
}

/** A fetch that waits at the broker for new messages. It has its own connections, so it delays no other request. */
export interface LongPoll {
  readonly connections: Connections;
  readonly waitMs: number;
}

interface ReadOptions extends Omit<FetchOptions, 'waitMs'> {
  readonly poll?: LongPoll;
  /** If this is given, batches that start at other offsets are neither checked nor returned. */
  readonly onlyBatchesAt?: ReadonlySet<number>;
}

/** Reads one partition by offset, with no consumer group. */
export class PartitionReader {
  constructor(
    private readonly cluster: Cluster,
    readonly target: TopicPartition,
  ) {}

  start(): Promise<number> {
    return this.#listOffset('start');
  }

  /** Kafka's last stable offset, before which every transaction has ended. */
  stableEnd(): Promise<number> {
    return this.#listOffset('stableEnd');
  }

  /** Fetches from the offset, or from the log's start if retention has passed it. Throws if a batch stays damaged. */
  async fetch(offset: number, options: ReadOptions): Promise<FetchedMessages> {
    for (let fetches = 1; ; fetches++) {
      try {
        return await this.#fetchOnce(offset, options);
      } catch (error) {
        if (!(error instanceof DamagedBatch)) throw error;
        if (fetches < DAMAGED_FETCHES_MAX) continue;
        const { topic, partition } = this.target;
        throw new DamagedBatch(`partition ${partition} of the topic ${topic} is damaged: ${error.message}`);
      }
    }
  }

  async #fetchOnce(offset: number, options: ReadOptions): Promise<FetchedMessages> {
    const { cluster, target } = this;
    try {
      const { bytes, aborted, logStart, stableEnd, logEnd } = await cluster.retrying([target.topic], async () => {
        const fetched = await this.#ask(await cluster.leaderOf(target), offset, options);
        if (fetched.error) throw fetched.error;
        return fetched;
      });
      const encoded = splitBatches(bytes);
      const wanted = encoded.filter((batch) => options.onlyBatchesAt?.has(batchStart(batch)) ?? true);
      const batches = await Promise.all(wanted.map(decodeBatch));
      const messages = committedMessages(batches, aborted, offset);
      // Compaction can leave a gap with no batch at all.
      const afterGap = offset < stableEnd ? offset + 1 : offset;
      const next = encoded.length > 0 ? batchEnd(encoded[encoded.length - 1]) : afterGap;
      return { batches, messages, next, logStart, stableEnd, logEnd };
    } catch (error) {
      const start = errorType(error) === 'OFFSET_OUT_OF_RANGE' ? await this.start() : offset;
      if (start <= offset) throw error;
      return this.#fetchOnce(start, options);
    }
  }

  async #ask(leader: string, offset: number, options: ReadOptions): Promise<FetchedPartition> {
    const { maxBytes, seesUncommitted, poll } = options;
    const request = { topic: this.target.topic, partition: this.target.partition, offset, maxBytes, seesUncommitted };
    if (!poll) return FetchQueue.of(this.cluster, leader).fetch(request);
    const [fetched] = await poll.connections.request(leader, (broker) =>
      fetchPartitions(broker, [request], { maxBytes, seesUncommitted, waitMs: poll.waitMs }),
    );
    return fetched;
  }

  #listOffset(bound: 'start' | 'stableEnd'): Promise<number> {
    const { cluster, target } = this;
    return cluster.retrying([target.topic], async () => {
      const leader = await cluster.leaderOf(target);
      const [answer] = (
        await cluster.shared.request(leader, (broker) => listOffsets(broker, [target], bound))
      ).values();
      if (answer.error) throw answer.error;
      return answer.offset;
    });
  }
}
