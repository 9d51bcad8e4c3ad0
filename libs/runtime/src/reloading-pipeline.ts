import type { Traffic } from '#plan';
import type { Progress } from '#records';
import type { Membership } from './assignment.js';
import { SpoiledStep } from './faults.js';
import type { Pipeline } from './pipeline.js';

/** Goes back to the checkpoint when a step is spoiled, and does that step again. */
export class ReloadingPipeline implements Pipeline {
  #earlierItemsRead = 0;
  #earlierBusyMs = 0;
  #committedItemsRead = 0;

  constructor(
    private current: Pipeline,
    private readonly reload: () => Promise<Pipeline>,
  ) {}

  get itemsRead(): number {
    return this.#earlierItemsRead + this.#committedItemsRead;
  }

  get busyMs(): number {
    return this.#earlierBusyMs + this.current.busyMs;
  }

  get position(): number | undefined {
    return this.current.position;
  }

  async step(membership: Membership, waitUntil?: AbortSignal): Promise<boolean> {
    for (;;) {
      try {
        const hasWorked = await this.current.step(membership, waitUntil);
        this.#committedItemsRead = this.current.itemsRead;
        return hasWorked;
      } catch (error) {
        if (!(error instanceof SpoiledStep)) throw error;
        await this.#startOver();
      }
    }
  }

  takeProgress(): Map<string, Progress> {
    return this.current.takeProgress();
  }

  takeTraffic(): Map<string, Traffic> {
    return this.current.takeTraffic();
  }

  release(): Promise<void> {
    return this.current.release();
  }

  async #startOver(): Promise<void> {
    await this.current.release();
    const reloaded = await this.reload();
    this.#earlierBusyMs = this.busyMs;
    this.#earlierItemsRead = this.itemsRead;
    this.#committedItemsRead = 0;
    this.current = reloaded;
  }
}
