import type { SandboxSettings } from '../settings.js';
import type { PluginCode } from '../package.js';
import { PluginWorker } from './plugin-worker.js';
import type { PluginJob, JobReply } from '../protocol.js';

/** This limit is for all plugins together. At the limit, an idle worker is stopped to make room. */
const WORKERS_MAX = 32;
const IDLE_MS = 60_000;

/** Remembers the worker that holds an operator's state. */
export interface Affinity {
  workerId?: number;
}

interface Waiter {
  readonly plugin: PluginCode;
  readonly owner?: string;
  readonly affinity: Affinity;
  readonly take: (worker: PluginWorker) => void;
}

/** The workers of one peer. No two plugins or owners share one. */
export class WorkerPool {
  #workers: PluginWorker[] = [];
  #waiting: Waiter[] = [];
  readonly #idleTimers = new WeakMap<PluginWorker, NodeJS.Timeout>();

  constructor(private readonly settings: SandboxSettings) {}

  /** A job that fails on a used worker gets a fresh one, since earlier jobs may have filled its memory or broken it. */
  async run(plugin: PluginCode, job: PluginJob, affinity: Affinity = {}): Promise<JobReply> {
    const worker = await new Promise<PluginWorker>((take) => {
      this.#waiting.push({ plugin, owner: job.owner, affinity, take });
      this.#dispatch();
    });
    affinity.workerId = worker.id;
    const reply = await worker.run(job, this.settings.seconds);
    worker.isBusy = false;
    this.#idleTimers.set(worker, setTimeout(() => void worker.stop(), IDLE_MS).unref());
    this.#dispatch();
    const deservesRetry = reply.report.failure !== undefined && worker.jobs > 1 && !worker.hasTimedOut;
    return deservesRetry ? this.run(plugin, job, affinity) : reply;
  }

  /** Ends the workers. Later jobs start new ones. */
  async stop(): Promise<void> {
    await Promise.all(this.#workers.map((worker) => worker.stop()));
  }

  #dispatch(): void {
    this.#workers = this.#workers.filter(({ isSpent }) => !isSpent);
    this.#waiting = this.#waiting.filter((waiter) => {
      const worker = this.#find(waiter);
      if (!worker) return true;
      worker.isBusy = true;
      clearTimeout(this.#idleTimers.get(worker));
      waiter.take(worker);
      return false;
    });
  }

  #find({ plugin, owner, affinity }: Waiter): PluginWorker | undefined {
    const preferred = this.#workers.find(({ id }) => id === affinity.workerId);
    if (preferred) return preferred.isBusy ? undefined : preferred;
    const { hash, code, sourceMap } = plugin;
    const { workers, megabytes, trusted } = this.settings;
    const own = this.#workers.filter((worker) => worker.hash === hash && worker.owner === owner);
    const idle = own.find(({ isBusy }) => !isBusy);
    if (idle || own.length >= workers || !this.#makeRoom()) return idle;
    const worker = new PluginWorker(hash, owner, { code, sourceMap, megabytes, isTrusted: trusted.includes(hash) });
    this.#workers.push(worker);
    return worker;
  }

  #makeRoom(): boolean {
    if (this.#workers.length < WORKERS_MAX) return true;
    const index = this.#workers.findIndex(({ isBusy }) => !isBusy);
    if (index >= 0) void this.#workers.splice(index, 1)[0].stop();
    return index >= 0;
  }
}
