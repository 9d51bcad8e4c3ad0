import { availableParallelism } from 'node:os';
import type { LogReader } from '#log';
import { MemoryBudget } from '#runtime';
import { Thread, ThreadPool } from '#threads';
import { PIPELINE_ERRORS, type PipelineWorker } from '../worker/protocol.js';
import { VitalSigns } from '../worker/vital-signs.js';

/** The share of the peers' memory that one thread's objects may take. The budget for state stops a query earlier. */
const HEAP_SHARE = 0.75;
/** For each core, this many owners get a thread of their own for costly queries. Further owners share those. */
const ISOLATED_THREADS_PER_CORE = 2;
/** A shared thread that a query blocks for this many checks is ended. Counting checks allows for a paused process. */
const HANG = { checkMs: 500, checks: 8 };

/** `shared` threads run live queries and sources, `isolated` ones costly queries, and `deliveries` ones the rest. */
export type ThreadKind = 'shared' | 'isolated' | 'deliveries';

export class PipelineThread extends Thread<PipelineWorker> {
  /** Whether the thread was ended because a query had blocked it. */
  hasHung = false;

  constructor(
    log: LogReader,
    heapMegabytes: number,
    isBackground: boolean,
    readonly signs = new VitalSigns(),
  ) {
    const services: LogReader = { read: (...request) => log.read(...request), extent: (of) => log.extent(of) };
    super({ name: 'pipelines', heapMegabytes, isBackground, errorClasses: PIPELINE_ERRORS }, services, signs.memory);
  }
}

/** The threads that run pipelines, and the memory for their state. The peers of one process share them. */
export class PipelineThreads {
  readonly budget: MemoryBudget;
  readonly pools: Readonly<Record<ThreadKind, ThreadPool<PipelineThread>>>;
  /** Each thread's pulse at the last check, and the number of checks for which that has not changed. */
  readonly #pulses = new WeakMap<PipelineThread, { readonly pulse: number; readonly checks: number }>();
  readonly #timer = setInterval(() => this.#endHanging(), HANG.checkMs).unref();

  constructor(log: LogReader, memoryBytes: number) {
    const cores = availableParallelism();
    const heapMegabytes = Math.ceil((HEAP_SHARE * memoryBytes) / 2 ** 20);
    const poolOf = (size: number, isBackground: boolean): ThreadPool<PipelineThread> =>
      new ThreadPool(size, () => new PipelineThread(log, heapMegabytes, isBackground));
    this.budget = new MemoryBudget(memoryBytes);
    this.pools = {
      shared: poolOf(cores, false),
      isolated: poolOf(ISOLATED_THREADS_PER_CORE * Math.max(2, cores), true),
      deliveries: poolOf(cores, false),
    };
  }

  get all(): PipelineThread[] {
    return Object.values(this.pools).flatMap(({ threads }) => threads);
  }

  async close(): Promise<void> {
    clearInterval(this.#timer);
    await Promise.all(Object.values(this.pools).map((pool) => pool.close()));
  }

  /** Ends threads that hang in work which a query's step counter doesn't see, and so can't be interrupted. */
  #endHanging(): void {
    for (const thread of this.pools.shared.threads) {
      const { pulse, member } = thread.signs;
      const last = this.#pulses.get(thread);
      const checks = last?.pulse === pulse && member !== undefined ? last.checks + 1 : 0;
      this.#pulses.set(thread, { pulse, checks });
      if (checks < HANG.checks) continue;
      thread.hasHung = true;
      void thread.end(`a query has blocked its thread for ${(HANG.checks * HANG.checkMs) / 1000} s`);
    }
  }
}
