import { existsSync, openSync, readSync } from 'node:fs';
import { performance } from 'node:perf_hooks';

/** In this file Linux gives the nanoseconds that a thread has run, and those that it has waited for a core. */
const STATISTICS = '/proc/thread-self/schedstat';
/** A lap shorter than this can hardly have waited for a core, so the statistics are not read for it. */
const CHECKED_LAP_MS = 1;

function activeMs(): number {
  return performance.now() - performance.nodeTiming.idleTime;
}

/** Measures the time that a thread computes. On Linux it omits waits for a core, so load makes no query look costly. */
export class ThreadClock {
  /** The total time that the thread has waited for a core, as of the last long lap. */
  waitedMs = 0;
  #file: number | undefined;
  readonly #hasStatistics = existsSync(STATISTICS);
  readonly #text = Buffer.alloc(64);
  #lapStartMs = activeMs();

  /** Returns the time that the thread has computed since the last call. */
  lap(): number {
    const startMs = this.#lapStartMs;
    this.#lapStartMs = activeMs();
    const ms = this.#lapStartMs - startMs;
    return ms > CHECKED_LAP_MS && this.#hasStatistics ? Math.max(0, ms - this.#takeWaitedMs()) : ms;
  }

  #takeWaitedMs(): number {
    this.#file ??= openSync(STATISTICS, 'r');
    const length = readSync(this.#file, this.#text, 0, this.#text.length, 0);
    const beforeMs = this.waitedMs;
    this.waitedMs = Number(this.#text.toString('latin1', 0, length).split(' ')[1]) / 1e6;
    return this.waitedMs - beforeMs;
  }
}
