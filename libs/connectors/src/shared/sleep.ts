import { setTimeout } from 'node:timers/promises';

/** Waits for the time to pass. Unlike `pause`, it throws when the signal is aborted, which ends the caller's loop. */
export function sleepOrThrow(ms: number, signal: AbortSignal): Promise<void> {
  return setTimeout(Math.max(0, ms), undefined, { signal });
}
