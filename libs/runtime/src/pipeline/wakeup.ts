import { addAbortListener } from 'node:events';

/** A timer can't be set for weeks, so a longer wait ends early. */
const SLEEP_MS_MAX = 3600_000;

/** Lets anything that has work for a waiting pipeline wake it. */
export class Wakeup {
  #wake: (() => void) | undefined;

  readonly notify = (): void => this.#wake?.();

  /** Waits until `notify` is called, the time has come, or the signal is aborted. */
  async wait(untilMs: number, signal: AbortSignal): Promise<void> {
    const woken = new Promise<void>((resolve) => (this.#wake = resolve));
    const timer = setTimeout(this.notify, Math.min(untilMs - performance.now(), SLEEP_MS_MAX));
    const listener = addAbortListener(signal, this.notify);
    await woken;
    clearTimeout(timer);
    listener[Symbol.dispose]();
  }
}
