import { setTimeout } from 'node:timers/promises';
import type { OptimizerClient } from '#control';
import type { MemberProgress } from '#records';

const POLL_MS = 500;

type Listener = (last: MemberProgress) => void;

/**
 * Tells the followers of results when their subscription has failed. The log doesn't show that, since the results stay
 * open for the subscription to be resumed. One request asks for all followers of the gateway.
 */
export class FailureWatch {
  /** Each listener, with the id of the subscription that it watches. */
  readonly #listeners = new Map<Listener, string>();
  #isPolling = false;

  constructor(private readonly optimizer: OptimizerClient) {}

  /** Returns the function that ends the watch. */
  watch(id: string, listener: Listener): () => void {
    this.#listeners.set(listener, id);
    if (!this.#isPolling) void this.#poll();
    return () => this.#listeners.delete(listener);
  }

  async #poll(): Promise<void> {
    this.#isPolling = true;
    while (this.#listeners.size > 0) {
      await setTimeout(POLL_MS, undefined, { ref: false });
      // The answer is only for the listeners so far, since a later one may have come after the subscription resumed.
      const asking = [...this.#listeners];
      const ids = [...new Set(this.#listeners.values())];
      // While the optimizer is away, followers wait as they do for results.
      const failed = await this.optimizer.ask('failedSubscriptions', { ids }).catch(() => []);
      const byId = new Map(failed);
      for (const [listener, id] of asking) {
        const last = byId.get(id);
        if (last) listener(last);
      }
    }
    this.#isPolling = false;
  }
}
