import { setTimeout } from 'node:timers/promises';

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
