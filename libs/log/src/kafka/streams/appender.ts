import { randomUUID } from 'node:crypto';
import { LogUnavailable, TopicMissing, type TopicPartition } from '#common';
import { Producer, type Cluster } from '#kafka';
import type { Append } from '../../log.js';
import type { StreamAppend, PendingAppends, AppendSequencer } from './append-sequencer.js';

const TRANSACTION_BYTES = 32 * 2 ** 20;

interface QueuedAppend extends StreamAppend {
  readonly resolve: (accepted: number) => void;
  readonly reject: (error: Error) => void;
}

/** Writes one process's appends to one stream. Appends that arrive during a transaction share the next one. */
export class Appender {
  readonly #transactionalId: string;
  readonly #queue: QueuedAppend[] = [];
  #producer: Producer | undefined;
  #isWriting = false;

  constructor(
    private readonly cluster: Cluster,
    private readonly sequencer: AppendSequencer,
  ) {
    this.#transactionalId = `${cluster.settings.cluster}.ingest.${randomUUID()}`;
  }

  append(append: Append, closes?: readonly TopicPartition[]): Promise<number> {
    return new Promise((resolve, reject) => {
      this.#queue.push({ ...append, closes, resolve, reject });
      if (!this.#isWriting) void this.#drain();
    });
  }

  close(): void {
    this.#producer?.close();
    this.#producer = undefined;
  }

  async #drain(): Promise<void> {
    this.#isWriting = true;
    while (this.#queue.length > 0) {
      let size = 0;
      const firstOver = this.#queue.findIndex(
        ({ records }) => (size += records.reduce((sum, { bytes }) => sum + bytes.length, 0)) > TRANSACTION_BYTES,
      );
      const appends = this.#queue.splice(0, firstOver < 0 ? Infinity : Math.max(1, firstOver));
      try {
        (await this.#write(appends)).forEach((answer, i) =>
          typeof answer === 'number' ? appends[i].resolve(answer) : appends[i].reject(answer),
        );
      } catch (error) {
        this.close();
        const isExplained = error instanceof TopicMissing || error instanceof LogUnavailable;
        const failure = isExplained ? error : new LogUnavailable((error as Error).message);
        for (const { reject } of [...appends, ...this.#queue.splice(0)]) reject(failure);
      }
    }
    this.#isWriting = false;
  }

  async #write(appends: readonly QueuedAppend[]): Promise<PendingAppends['answers']> {
    const producer = (this.#producer ??= await Producer.open(this.cluster, this.#transactionalId));
    const pending = await this.sequencer.append(producer, appends);
    await producer.commit();
    await pending.settle();
    return pending.answers;
  }
}
