import { setTimeout } from 'node:timers/promises';

/** Waits for the time to pass, or for the signal. Returns false if the signal cut the wait short. */
export function pause(ms: number, signal?: AbortSignal): Promise<boolean> {
  return setTimeout(ms, true, { signal }).catch(() => false);
}

/** Asks `isDone` again and again, with a pause between. Returns false if it has not said yes by the timeout. */
export async function pollUntil(
  isDone: () => boolean | Promise<boolean>,
  { everyMs, timeoutMs }: { readonly everyMs: number; readonly timeoutMs: number },
): Promise<boolean> {
  const deadline = performance.now() + timeoutMs;
  while (!(await isDone())) {
    if (performance.now() >= deadline) return false;
    await setTimeout(everyMs);
  }
  return true;
}

export interface BackOffLimits {
  readonly firstMs: number;
  readonly mostMs: number;
}

/** The pause between a loop's attempts. It doubles with each failure up to a limit, and starts anew after a success. */
export class BackOff {
  #ms: number;

  constructor(private readonly limits: BackOffLimits) {
    this.#ms = limits.firstMs;
  }

  reset(): void {
    this.#ms = this.limits.firstMs;
  }

  /** Returns early once the signal is aborted. */
  async wait(signal?: AbortSignal): Promise<void> {
    await pause(this.#ms, signal);
    this.#ms = Math.min(2 * this.#ms, this.limits.mostMs);
  }
}
