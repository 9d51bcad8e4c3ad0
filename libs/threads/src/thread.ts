import { getPriority, setPriority } from 'node:os';
import { parentPort, Worker, workerData, type MessagePort } from 'node:worker_threads';
import { Channel, type Remote } from './channel.js';
import { ThreadEnded, type ErrorClass } from './errors.js';
import { collectGarbageAtRest } from './garbage.js';

/** A background thread gets about a third of an ordinary one's share, so that it never starves on a busy machine. */
const NICENESS = { added: 5, most: 19 };

/** The memory for young objects is half of V8's default, since each of a hub's many threads keeps it resident. */
const YOUNG_MEGABYTES = 24;

export interface ThreadSettings {
  /** The thread runs the file `NAME.worker.ts`, which calls `serveParent`. */
  readonly name: string;
  /** The thread ends when its JavaScript objects take more. Buffers don't count. */
  readonly heapMegabytes: number;
  /** On Linux, a background thread gives way to the other threads. */
  readonly isBackground?: boolean;
  /** This must be the same list that the thread gives to `serveParent`. */
  readonly errorClasses: readonly ErrorClass[];
}

interface Start<Data> {
  readonly isBackground?: boolean;
  readonly data: Data;
}

/** A worker thread, as seen from the thread that started it. */
export class Thread<Api> {
  /** The thread's methods. They throw ThreadEnded once the thread has ended. */
  readonly api: Remote<Api>;
  /** Resolves when the thread has ended, for whatever reason. */
  readonly ended: Promise<ThreadEnded>;
  #reason: ThreadEnded | undefined;
  readonly #worker: Worker;
  readonly #channel: Channel<Api>;

  /** The thread can call the methods of `services`, and gets a copy of `data`. */
  constructor({ name, heapMegabytes, isBackground, errorClasses }: ThreadSettings, services: object, data?: unknown) {
    this.#worker = new Worker(require.resolve(`#worker/${name}`), {
      name,
      workerData: { isBackground, data } satisfies Start<unknown>,
      resourceLimits: { maxOldGenerationSizeMb: heapMegabytes, maxYoungGenerationSizeMb: YOUNG_MEGABYTES },
    });
    this.#channel = new Channel(this.#worker, services, errorClasses);
    this.api = this.#channel.far;
    this.#worker.on('error', ({ code, message }: NodeJS.ErrnoException) => {
      const isOutOfMemory = code === 'ERR_WORKER_OUT_OF_MEMORY';
      this.#close(
        new ThreadEnded(isOutOfMemory ? `a thread took more than its ${heapMegabytes} MB` : message, isOutOfMemory),
      );
    });
    this.ended = new Promise((resolve) =>
      this.#worker.once('exit', () => resolve(this.#close(new ThreadEnded('a thread has exited')))),
    );
  }

  get isAlive(): boolean {
    return this.#reason === undefined;
  }

  /** The total time that the thread has spent computing. */
  get busyMs(): number {
    return this.#worker.performance.eventLoopUtilization().active;
  }

  /** Stops the thread at once, even in the middle of a computation. Its open calls fail with `reason`. */
  async end(reason: string): Promise<void> {
    this.#close(new ThreadEnded(reason));
    await this.#worker.terminate();
  }

  #close(reason: ThreadEnded): ThreadEnded {
    this.#reason ??= reason;
    this.#channel.close(this.#reason);
    return this.#reason;
  }
}

/** Call this once in a worker's file. `createApi` gets the parent's services and data, and returns the thread's API. */
export function serveParent<Services, Data = undefined>(
  errorClasses: readonly ErrorClass[],
  createApi: (services: Remote<Services>, data: Data) => object,
): void {
  const { isBackground, data } = workerData as Start<Data>;
  // Only Linux gives each thread a priority of its own.
  if (isBackground && process.platform === 'linux')
    setPriority(Math.min(NICENESS.most, getPriority() + NICENESS.added));
  collectGarbageAtRest();
  const api = {};
  const { far } = new Channel<Services>(parentPort as MessagePort, api, errorClasses);
  Object.assign(api, createApi(far, data));
}
