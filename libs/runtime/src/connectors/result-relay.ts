import { addAbortListener } from 'node:events';
import type { TopicPartition } from '#common';
import type { LogReader, LogRecord, LogReadResult } from '#log';
import type { OutputRecord } from '../services.js';

/** How long a commit waits for deliveries to take its results. Slower deliveries join the next commit. */
const PATIENCE_MS = 250;

interface WaitingDelivery {
  readonly position: number;
  readonly resolve: (reading: LogReadResult) => void;
}

/**
 * Hands a step's results to the deliveries of the same pipeline before they are stored, so that one transaction has both
 * the results and the messages that are made of them. A delivery that is behind reads the log.
 */
export class ResultRelay {
  /** For each topic, the deliveries that have had all results so far and wait for more. */
  readonly #readers = new Map<string, Set<WaitingDelivery>>();
  /** For each topic, how many deliveries were handed results and have not yet asked for more. */
  readonly #working = new Map<string, number>();
  #onAllDone: (() => void) | undefined;

  /** `endOf` gives the position after a topic's latest result, or undefined if this pipeline doesn't write it. */
  constructor(
    private readonly log: Pick<LogReader, 'read'>,
    private readonly endOf: (topic: string) => number | undefined,
  ) {}

  readonly read = async (
    partition: TopicPartition,
    position: number,
    waitUntil?: AbortSignal,
  ): Promise<LogReadResult> => {
    const { topic } = partition;
    if (waitUntil) this.#noteReturn(topic);
    if (!waitUntil || this.endOf(topic) !== position) return this.log.read(partition, position, waitUntil);
    const readers = this.#readers.get(topic) ?? new Set<WaitingDelivery>();
    this.#readers.set(topic, readers);
    let reader!: WaitingDelivery;
    const reading = new Promise<LogReadResult>((resolve) => readers.add((reader = { position, resolve })));
    const listener = addAbortListener(waitUntil, () => reader.resolve({ records: [] }));
    try {
      return await reading;
    } finally {
      listener[Symbol.dispose]();
      readers.delete(reader);
      if (readers.size === 0) this.#readers.delete(topic);
    }
  };

  /** Hands the outputs to the waiting deliveries, and resolves once those have staged their commits. */
  async offer(outputs: readonly OutputRecord[]): Promise<void> {
    const byTopic = new Map<string, LogRecord[]>();
    for (const { topic, first, count, bytes } of outputs)
      if (count > 0 && this.#readers.has(topic))
        (byTopic.get(topic) ?? byTopic.set(topic, []).get(topic))?.push({ first, count, bytes });
    for (const [topic, records] of byTopic) {
      for (const { position, resolve } of this.#readers.get(topic) ?? []) {
        const isNext = position === records[0].first;
        if (isNext) this.#working.set(topic, (this.#working.get(topic) ?? 0) + 1);
        resolve({ records: isNext ? records : [] });
      }
    }
    if (this.#working.size === 0) return;
    const timer = setTimeout(() => this.#onAllDone?.(), PATIENCE_MS);
    await new Promise<void>((resolve) => (this.#onAllDone = resolve));
    clearTimeout(timer);
    this.#working.clear();
  }

  /** Wakes the deliveries whose results this pipeline has stopped writing, so that they read the log instead. */
  releaseOthers(): void {
    for (const [topic, readers] of this.#readers)
      if (this.endOf(topic) === undefined) for (const { resolve } of readers) resolve({ records: [] });
  }

  #noteReturn(topic: string): void {
    const left = (this.#working.get(topic) ?? 0) - 1;
    if (left > 0) this.#working.set(topic, left);
    else if (this.#working.delete(topic) && this.#working.size === 0) this.#onAllDone?.();
  }
}
