import type { TopicPartition } from '#common';
import { PartitionReader, type Cluster, type Message } from '#kafka';
import { partitionOf } from './result-format.js';

const SMALL_BATCH_BYTES = 32 * 1024;
const BATCH_PER_MESSAGE = 5;
/** How many bytes of other subscriptions' results a fetch may include to reach one more wanted message. */
const GAP_BYTES = 8 * 1024;
const FETCH_BYTES_MAX = 4 * 2 ** 20;

/** Where a message is in the records topic, and roughly how large it is. */
export interface MessageAddress {
  /** The offset of the message's batch. */
  readonly offset: number;
  readonly key: string;
  readonly bytes: number;
}

interface FetchedByKey {
  /** The fetched messages, by key. */
  readonly messages: ReadonlyMap<string, Message>;
  readonly next: number;
}

/** Limits a batch's size. Kafka serves whole batches, so this bounds what a reader gets of other readers' results. */
export function batchLimit(messageBytes: number): number {
  return Math.max(SMALL_BATCH_BYTES, BATCH_PER_MESSAGE * messageBytes);
}

/** Reads the records topic. It ignores transactions, since only committed entries of the index point into it. */
export class ResultStore {
  /** The fetches of single batches that are under way. Readers that are woken by the same commit share them. */
  readonly #fetches = new Map<string, Promise<FetchedByKey>>();

  constructor(
    private readonly cluster: Cluster,
    readonly topic: string,
  ) {}

  targetOf(id: string): TopicPartition {
    return { topic: this.topic, partition: partitionOf(id) };
  }

  /** Reads values by key, but for those that were compacted away. Each fetch covers more while they lie close. */
  async read(id: string, addresses: readonly MessageAddress[]): Promise<Map<string, Buffer>> {
    const reader = new PartitionReader(this.cluster, this.targetOf(id));
    const wanted = addresses.toSorted((a, b) => a.offset - b.offset);
    const values = new Map<string, Buffer>();
    for (let done = 0, reach = 1; done < wanted.length;) {
      const { messages, next } = await (reach === 1
        ? this.#fetchShared(reader, wanted[done])
        : this.#fetch(reader, wanted.slice(done, done + reach)));
      const before = done;
      const fetchedUpTo = wanted[Math.min(done + reach, wanted.length) - 1].offset;
      do {
        const value = messages.get(wanted[done].key)?.value;
        // The value is copied, so that it doesn't keep the whole fetch, with other readers' results, in memory.
        if (value) values.set(wanted[done].key, Buffer.from(value));
        done++;
      } while (done < wanted.length && wanted[done].offset < next && wanted[done].offset <= fetchedUpTo);
      reach = 2 * (done - before);
    }
    return values;
  }

  #fetchShared(reader: PartitionReader, address: MessageAddress): Promise<FetchedByKey> {
    const key = `${reader.target.partition}/${address.offset}`;
    const fetching = this.#fetches.get(key) ?? this.#fetch(reader, [address]).finally(() => this.#fetches.delete(key));
    this.#fetches.set(key, fetching);
    return fetching;
  }

  async #fetch(reader: PartitionReader, addresses: readonly MessageAddress[]): Promise<FetchedByKey> {
    const [first, ...further] = addresses;
    const span = further.reduce((sum, { bytes }) => sum + bytes + GAP_BYTES, batchLimit(first.bytes) + GAP_BYTES);
    const { batches, next } = await reader.fetch(first.offset, {
      maxBytes: Math.min(span, FETCH_BYTES_MAX),
      seesUncommitted: true,
      onlyBatchesAt: new Set(addresses.map(({ offset }) => offset)),
    });
    const messages = batches.flatMap((batch) => batch.messages);
    return { messages: new Map(messages.map((message) => [String(message.key), message])), next };
  }
}
