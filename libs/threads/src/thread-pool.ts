import type { Thread } from './thread.js';

/** A thread without work ends after this long, which gives its memory back. */
const IDLE_MS = 60_000;

interface Usage {
  /** The number of open calls of `use` for each key. */
  readonly jobs: Map<string, number>;
  idleTimer?: NodeJS.Timeout;
}

/**
 * Threads that start when they are needed. Work with one key, such as an owner's, stays on one thread, and different
 * keys share a thread only when the pool has its full size. A thread that has ended is replaced.
 */
export class ThreadPool<Own extends Thread<unknown>> {
  readonly #usages = new Map<Own, Usage>();

  constructor(
    private readonly size: number,
    private readonly start: () => Own,
  ) {}

  get threads(): Own[] {
    return [...this.#usages.keys()].filter(({ isAlive }) => isAlive);
  }

  async use<Result>(key: string, work: (thread: Own) => Promise<Result>): Promise<Result> {
    const thread = this.#choose(key);
    const usage = this.#usages.get(thread) as Usage;
    const { jobs } = usage;
    clearTimeout(usage.idleTimer);
    jobs.set(key, (jobs.get(key) ?? 0) + 1);
    try {
      return await work(thread);
    } finally {
      jobs.set(key, (jobs.get(key) as number) - 1);
      if (jobs.get(key) === 0) jobs.delete(key);
      if (jobs.size === 0) usage.idleTimer = setTimeout(() => void thread.end('it was idle'), IDLE_MS).unref();
    }
  }

  async close(): Promise<void> {
    await Promise.all(this.threads.map((thread) => thread.end('the process is stopping')));
  }

  #choose(key: string): Own {
    const alive = [...this.#usages].filter(([thread]) => thread.isAlive);
    const own = alive.find(([, { jobs }]) => jobs.has(key));
    if (own) return own[0];
    const emptiest = alive.sort(([, a], [, b]) => a.jobs.size - b.jobs.size).at(0);
    if (emptiest && (emptiest[1].jobs.size === 0 || alive.length >= this.size)) return emptiest[0];
    const thread = this.start();
    this.#usages.set(thread, { jobs: new Map() });
    void thread.ended.then(() => this.#usages.delete(thread));
    return thread;
  }
}
