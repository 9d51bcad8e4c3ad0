import { once } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import type { DeliveryReport, DeliverySpec } from '#control';
import { Checkpoint } from '#runtime';
import { DeliveryTask, type DeliveryTaskContext } from './delivery-task.js';
import { SENDING_GRACE_MS } from './sink.js';
import type { SharedClaim } from './shared-claim.js';

const RETRY_MS = { first: 500, most: 30_000 };

/** Runs a delivery with one spec. After a failure it starts the delivery again from its committed entries. */
export class DeliveryRunner {
  /** After this it commits nothing, so another runner may take its entries. It never rejects. */
  readonly finished: Promise<void>;
  readonly #stopping = new AbortController();
  #retryMs = RETRY_MS.first;

  constructor(
    readonly spec: DeliverySpec,
    private readonly claim: SharedClaim,
    private readonly context: DeliveryTaskContext,
    private readonly onReport: (report: DeliveryReport) => void,
    formerEnd: Promise<void> | undefined,
  ) {
    this.finished = this.#run(formerEnd);
  }

  stop(): void {
    this.#stopping.abort();
  }

  async #run(formerEnd: Promise<void> | undefined): Promise<void> {
    const { signal } = this.#stopping;
    const { version, isPaused } = this.spec;
    await formerEnd;
    while (!signal.aborted) {
      try {
        return await this.#attempt();
      } catch (error) {
        if (signal.aborted) return;
        this.onReport({ version, isPaused, trouble: (error as Error).message });
        await setTimeout(this.#retryMs, undefined, { signal }).catch(() => undefined);
        this.#retryMs = Math.min(2 * this.#retryMs, RETRY_MS.most);
      }
    }
  }

  async #attempt(): Promise<void> {
    const { signal } = this.#stopping;
    const { id, version, isPaused } = this.spec;
    await this.claim.committed;
    signal.throwIfAborted();
    const part = this.claim.partOf(id);
    const deliveryTask = new DeliveryTask(this.spec, new Checkpoint(part), this.context);
    const report = (): void => this.onReport({ version, isPaused, stats: deliveryTask.stats });
    const ending = new AbortController();
    const onCommit = (): void => {
      this.#retryMs = RETRY_MS.first;
      if (!ending.signal.aborted) report();
    };
    report();
    try {
      await Promise.race([deliveryTask.run(signal, onCommit), this.#outlastGrace(ending.signal)]);
    } finally {
      ending.abort();
      await part.release();
    }
  }

  /** A mail can't be cut off, and must not hold up the next runner for ever. */
  async #outlastGrace(signal: AbortSignal): Promise<void> {
    const stop = this.#stopping.signal;
    if (!stop.aborted) await once(stop, 'abort', { signal });
    await setTimeout(2 * SENDING_GRACE_MS, undefined, { signal });
  }
}
