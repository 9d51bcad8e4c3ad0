import { addAbortListener } from 'node:events';

/** Timers can't be set for weeks. */
const SLEEP_MS_MAX = 3600_000;

/** Lets whatever gets work for a pipeline end its wait. */
export class Wakeup {
  #wake: (() => void) | undefined;

  readonly notify = (): void => this.#wake?.();

  /** Waits for `notify`, for the time, or for the signal. */
  async wait(untilMs: number, signal: AbortSignal): Promise<void> {
    const woken = new Promise<void>((resolve) => (this.#wake = resolve));
    const timer = setTimeout(this.notify, Math.min(untilMs - performance.now(), SLEEP_MS_MAX));
    const listener = addAbortListener(signal, this.notify);
    await woken;
    clearTimeout(timer);
    listener[Symbol.dispose]();
  }
}
