import { existsSync, openSync, readSync } from 'node:fs';
import { performance } from 'node:perf_hooks';

/** Linux says here for how many nanoseconds a thread has run, and for how many it has waited for a core. */
const STATISTICS = '/proc/thread-self/schedstat';
/** A shorter lap has hardly waited for a core, and is not worth a look at the statistics. */
const CHECKED_LAP_MS = 1;

function activeMs(): number {
  return performance.now() - performance.nodeTiming.idleTime;
}

/** Measures the time that its thread computes. On Linux it leaves out waits for a core, so a busy machine makes no query costly. */
export class ThreadClock {
  /** For how long the thread has waited for a core, as of its last long lap. */
  waitedMs = 0;
  #file: number | undefined;
  readonly #hasStatistics = existsSync(STATISTICS);
  readonly #text = Buffer.alloc(64);
  #lapStartMs = activeMs();

  /** The time since the last call. */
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
