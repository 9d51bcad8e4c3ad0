import { once } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import { BackOff } from '#common';
import type { DeliveryReport, DeliverySpec } from '#control';
import { Checkpoint, CONNECTOR_BACK_OFF } from '#runtime';
import { DeliveryTask, type DeliveryTaskContext } from './delivery-task.js';
import type { SharedClaim } from './shared-claim.js';
import { SENDING_GRACE_MS } from './sink.js';

/** Runs one version of a delivery. After a failure it restarts the delivery from its committed entries. */
export class DeliveryRunner {
  /** Resolves when the runner will commit no more, so that another may take over its entries. It never rejects. */
  readonly finished: Promise<void>;
  readonly #stopping = new AbortController();
  readonly #backOff = new BackOff(CONNECTOR_BACK_OFF);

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
        await this.#backOff.wait(signal);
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
      this.#backOff.reset();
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

  /** Resolves a while after the runner is stopped. A mail can't be cut off, and must not block the next runner. */
  async #outlastGrace(signal: AbortSignal): Promise<void> {
    const stop = this.#stopping.signal;
    if (!stop.aborted) await once(stop, 'abort', { signal });
    await setTimeout(2 * SENDING_GRACE_MS, undefined, { signal });
  }
}
