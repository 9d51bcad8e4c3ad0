import { collectGarbageAtRest, tuneGarbageCollection } from '#threads';

const STOP_MS_MAX = 15_000;
/**
 * How far the heap may grow between collections. A role that streams data collects often anyway. The optimizer mostly
 * holds data, so its heap is kept closer to what it holds.
 */
export const HEAP_GROWTH_PERCENT = { streaming: 100, optimizer: 55 };

/** What a long-running command has started, to be stopped in reverse order. */
export class Lifecycle {
  readonly #stops: (() => unknown)[] = [];

  onStop(stop: () => unknown): void {
    this.#stops.push(stop);
  }

  own<Part extends { close(): unknown }>(part: Part): Part {
    this.onStop(() => part.close());
    return part;
  }

  /** Stops all parts, even if one fails to stop. Nothing depends on a tidy end, since a crash must be survived too. */
  async stop(): Promise<void> {
    for (let stop; (stop = this.#stops.pop());)
      await Promise.resolve()
        .then(stop)
        .catch(() => undefined);
  }
}

/**
 * Runs `work` until it returns or the process is told to end, stops what it started, and exits.
 * A second signal exits at once.
 */
export async function runUntilStopped(
  work: (lifecycle: Lifecycle) => Promise<unknown>,
  heapGrowthPercent = HEAP_GROWTH_PERCENT.streaming,
): Promise<never> {
  tuneGarbageCollection(heapGrowthPercent);
  collectGarbageAtRest();
  const lifecycle = new Lifecycle();
  const signalled = new Promise((resolve) => ['SIGINT', 'SIGTERM'].forEach((signal) => process.once(signal, resolve)));
  try {
    await Promise.race([work(lifecycle), signalled]);
  } finally {
    // A slow stop ends in SIGKILL, since an exit would wait for the log's writer thread, which may wait for this one.
    setTimeout(() => process.kill(process.pid, 'SIGKILL'), STOP_MS_MAX).unref();
    await lifecycle.stop();
  }
  return process.exit();
}

export function forever(): Promise<never> {
  return new Promise(() => {});
}
