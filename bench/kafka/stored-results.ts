import { setTimeout } from 'node:timers/promises';
import type { KafkaLog } from '../../libs/log/src/kafka/kafka-log.js';
import { PartitionReader } from '../../libs/kafka/src/consumer/partition-reader.js';
import { PATIENCE_MS, POLL_MS, type Written } from './output.js';

/** Reads what a hub has committed of one subscription's results. */
export class StoredResults {
  #position = 0;

  constructor(
    private readonly log: KafkaLog,
    private readonly topic: string,
  ) {}

  /** Waits for so many more results, and takes all records that there are by then. */
  async take(count: number): Promise<Written<Buffer>> {
    const target = { topic: this.topic, partition: 0 };
    const deadline = Date.now() + PATIENCE_MS;
    let end: number;
    while ((end = (await this.log.extent(target)).end) < this.#position + count) {
      if (Date.now() > deadline) throw new Error(`${this.topic} lacks ${this.#position + count - end} results`);
      await setTimeout(POLL_MS);
    }
    const messages: Buffer[] = [];
    while (this.#position < end) {
      for (const record of (await this.log.read(target, this.#position)).records) {
        messages.push(record.bytes);
        this.#position = record.first + record.count;
      }
    }
    return { messages, committedMs: await this.#lastCommitMs() };
  }

  /** The time of the last commit of any subscription's results. Each such commit ends with a marker in their index. */
  async #lastCommitMs(): Promise<number> {
    const { cluster, index } = this.log.results;
    const reader = new PartitionReader(cluster, index.target);
    const { batches } = await reader.fetch((await reader.stableEnd()) - 1, { maxBytes: 1 });
    return batches[0].storedMs;
  }
}
