import { setTimeout } from 'node:timers/promises';
import { decodeBatch, splitBatches, type Message } from '../../libs/kafka/src/batches/decode-batch.js';
import { FetchQueue } from '../../libs/kafka/src/consumer/fetch-queue.js';
import { committedMessages } from '../../libs/kafka/src/protocol/fetch.js';
import { PartitionReader } from '../../libs/kafka/src/consumer/partition-reader.js';
import type { Broker } from './broker.js';

export const POLL_MS = 100;
/** The pause keeps reads of the other topics from taking the cores from a system which is about to finish. */
const GRACE_MS = 500;
export const PATIENCE_MS = 90_000;
const FETCH_BYTES = 8 * 2 ** 20;

export interface Written<Content = Message> {
  readonly messages: Content[];
  /** When the broker stored the marker that committed the last of them. */
  readonly committedMs: number;
}

export interface Taker<Content> {
  take(count: number): Promise<Written<Content>>;
}

/** Reads what is committed to a query's topic. */
export class Output {
  private constructor(
    private readonly broker: Broker,
    readonly topic: string,
    private offset: number,
  ) {}

  /** Starts reading at the topic's present end. */
  static async open(broker: Broker, topic: string): Promise<Output> {
    const end = await new PartitionReader(broker.cluster, { topic, partition: 0 }).stableEnd();
    return new Output(broker, topic, end);
  }

  /** Waits for so many more results, and takes all that there are by then. */
  async take(count: number): Promise<Written> {
    const messages: Message[] = [];
    const uncommitted = new Set<string | undefined>();
    const queue = FetchQueue.of(this.broker.cluster, this.broker.address);
    let committedMs = 0;
    for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline;) {
      const { topic, offset } = this;
      const { error, bytes, aborted, stableEnd } = await queue.fetch({
        topic,
        partition: 0,
        offset,
        maxBytes: FETCH_BYTES,
      });
      if (error) throw error;
      const batches = await Promise.all(splitBatches(bytes).map(decodeBatch));
      batches.forEach(({ producer, outcome, storedMs }) => {
        if (producer === undefined) throw new Error(`${topic} was written outside a transaction`);
        if (!outcome) uncommitted.add(producer);
        else if (uncommitted.delete(producer)) committedMs = storedMs;
      });
      for (const message of committedMessages(batches, aborted, offset)) {
        messages.push(message);
        count--;
      }
      this.offset = batches.at(-1)?.end ?? offset;
      if (this.offset < stableEnd) continue;
      if (count <= 0 && uncommitted.size === 0) return { messages, committedMs };
      await setTimeout(POLL_MS);
    }
    throw new Error(`${this.topic} lacks ${count} results`);
  }
}

/** `passed` has each query's photons. Until the query with the last of them has its results, only its topic is read. */
export async function takeAll<Content>(
  outputs: readonly Taker<Content>[],
  counts: readonly number[],
  passed: readonly number[][],
): Promise<Written<Content>[]> {
  const lasts = passed.map((own, query) => (counts[query] > 0 ? (own.at(-1) as number) : -1));
  const last = lasts.indexOf(Math.max(...lasts));
  const awaited = await outputs[last].take(counts[last]);
  await setTimeout(GRACE_MS);
  return Promise.all(outputs.map(async (output, query) => (query === last ? awaited : output.take(counts[query]))));
}

export function secondsUntil(written: readonly Written<unknown>[], startMs: number): number {
  return (Math.max(...written.map(({ committedMs }) => committedMs)) - startMs) / 1000;
}
