import { Worker } from 'node:worker_threads';
import { failedReply, type PluginJob, type JobReply, type WorkerSetup } from '../protocol.js';

/** A worker's first job gets this much more time, for the worker to start. */
const START_SECONDS = 2;
/** Time is counted in ticks, so that a pause of the whole process counts for only one. */
const TICK_MS = 200;
/** The thread's stack is larger than QuickJS's own limit, so that deep recursion is an error inside the plugin. */
const STACK_MEGABYTES = 16;

/** A thread that holds one plugin, and runs one job at a time. After any failure it is spent, and is not used again. */
export class PluginWorker {
  static #lastId = 0;
  readonly id = ++PluginWorker.#lastId;
  isSpent = false;
  isBusy = false;
  hasTimedOut = false;
  jobs = 0;
  readonly #thread: Worker;
  #settle: ((reply: JobReply) => void) | undefined;

  constructor(
    readonly hash: string,
    readonly owner: string | undefined,
    setup: WorkerSetup,
  ) {
    this.#thread = new Worker(require.resolve('#sandbox-worker'), {
      workerData: setup,
      env: {},
      execArgv: [],
      resourceLimits: { maxOldGenerationSizeMb: 2 * setup.megabytes, stackSizeMb: STACK_MEGABYTES },
    });
    this.#thread
      .on('message', (reply: JobReply) => this.#settle?.(reply))
      .on('error', ({ code, message }: NodeJS.ErrnoException) =>
        this.#fail(
          code === 'ERR_WORKER_OUT_OF_MEMORY' ? `it needs more than ${setup.megabytes} MB of memory` : message,
        ),
      )
      .on('messageerror', () => this.#fail('its answer is garbled'))
      .on('exit', () => this.#fail('its worker stopped'))
      .unref();
  }

  /** QuickJS's own deadline can be overrun, so a thread that takes too long is ended from outside. */
  async run(job: PluginJob, seconds: number): Promise<JobReply> {
    let ticksLeft = (1000 * (seconds + (this.jobs++ === 0 ? START_SECONDS : 0))) / TICK_MS;
    const answer = new Promise<JobReply>((resolve) => (this.#settle = resolve));
    const watchdog = setInterval(() => {
      if (--ticksLeft > 0) return;
      this.hasTimedOut = true;
      this.#fail(`it took more than ${seconds} s for one item`);
    }, TICK_MS);
    this.#thread.postMessage(job);
    const reply = await answer;
    clearInterval(watchdog);
    this.#settle = undefined;
    if (reply.report.failure !== undefined) void this.stop();
    return reply;
  }

  async stop(): Promise<void> {
    this.isSpent = true;
    await this.#thread.terminate();
  }

  #fail(failure: string): void {
    this.isSpent = true;
    this.#settle?.(failedReply(failure));
  }
}
