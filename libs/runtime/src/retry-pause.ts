import { setTimeout } from 'node:timers/promises';

/** Each attempt of a connector also calls someone else's server, so it is tried less often. */
export const RETRY = { queries: { firstMs: 100, mostMs: 2000 }, connector: { firstMs: 500, mostMs: 30_000 } };

/** The pause before the next attempt. It doubles with each failure, up to a limit. */
export class RetryPause {
  #ms: number;

  constructor(private readonly limits: { readonly firstMs: number; readonly mostMs: number }) {
    this.#ms = limits.firstMs;
  }

  reset(): void {
    this.#ms = this.limits.firstMs;
  }

  /** Returns early once the signal is aborted. */
  async wait(signal: AbortSignal): Promise<void> {
    await setTimeout(this.#ms, undefined, { signal }).catch(() => undefined);
    this.#ms = Math.min(2 * this.#ms, this.limits.mostMs);
  }
}
