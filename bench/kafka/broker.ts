import { setTimeout } from 'node:timers/promises';
import { Cluster } from '../../libs/kafka/src/connections/cluster.js';
import { Producer } from '../../libs/kafka/src/producer.js';
import { TopicAdmin } from '../../libs/kafka/src/topic-admin.js';

/** There is one partition for each core, so that every system can use them all. */
export const INPUT_PARTITIONS = 2;
const MESSAGES_PER_BATCH = 1000;
const MESSAGES_PER_SENDING = 100_000;
const SETTLE_MS = 300;

/** The benchmark's own client of the broker that all systems use. */
export class Broker {
  readonly cluster: Cluster;
  readonly #admin: TopicAdmin;

  constructor(readonly address: string) {
    this.cluster = new Cluster({ brokers: [address], cluster: 'bench' });
    this.#admin = new TopicAdmin(this.cluster);
  }

  create(topic: string, partitions = 1): Promise<void> {
    return this.#admin.ensure(topic, partitions, {});
  }

  /** Writes the messages in one transaction, so that a running system finds them all at once. Returns that time. */
  async release(topic: string, messages: readonly Buffer[]): Promise<number> {
    const producer = await Producer.open(this.cluster, 'bench.input');
    try {
      for (let first = 0; first < messages.length; first += MESSAGES_PER_SENDING) {
        const partitionOf = (index: number): number => Math.floor(index / MESSAGES_PER_BATCH) % INPUT_PARTITIONS;
        const values = messages.slice(first, first + MESSAGES_PER_SENDING);
        await producer.send(values.map((value, index) => ({ topic, partition: partitionOf(index), value })));
      }
      await setTimeout(SETTLE_MS);
      const startMs = Date.now();
      await producer.commit();
      return startMs;
    } finally {
      producer.close();
    }
  }

  close(): void {
    this.#admin.close();
    this.cluster.shared.close();
  }
}
