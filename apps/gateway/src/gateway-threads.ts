import { Injectable, type OnApplicationShutdown } from '@nestjs/common';
import { Refusal, type Caller } from '#control';
import { schemaLookupOf } from '#formats';
import { Log } from '#log';
import { Thread, ThreadEnded, ThreadPool, type Remote } from '#threads';
import { GatewaySettings } from './gateway-settings.js';
import { budgetOf, POOLS, type PoolName } from './limits/memory-budget.js';
import type { WorkerJob } from './worker/fair-scheduler.js';
import { GATEWAY_ERRORS, type MainServices, type ThreadData, type WorkerApi } from './worker/protocol.js';

/** Thrown at a request whose thread has died while it worked for another request. */
export class ThreadInterrupted extends Refusal {
  constructor() {
    super(503, "One of the gateway's threads has failed at another request, and took this one with it. Try again.");
  }
}

function stopping(): Refusal {
  return new Refusal(503, 'The gateway is stopping. Try again shortly.');
}

type Call<Result> = (api: Remote<WorkerApi>, job: WorkerJob) => Promise<Result>;

/** A job's hold on one worker thread. All its calls go to that thread, which stays alive until it is released. */
export interface PinnedThread {
  /** Throws a Refusal if the thread has died. */
  call<Result>(call: Call<Result>): Promise<Result>;
  release(): void;
}

class GatewayThread extends Thread<WorkerApi> {
  /** Whether the gateway has ended the thread on purpose, as opposed to a thread that still runs or has crashed. */
  wasEnded = false;

  constructor(
    private readonly heapMegabytes: number,
    services: Partial<MainServices>,
    private readonly data: ThreadData,
  ) {
    super({ name: 'gateway', heapMegabytes, errorClasses: GATEWAY_ERRORS }, services, data);
  }

  override end(reason: string): Promise<void> {
    this.wasEnded = this.isAlive;
    return super.end(reason);
  }

  /** Words the thread's death for a job. The job with the last turn is blamed, or every job if none has had a turn. */
  refusalFor({ id }: WorkerJob, { isOutOfMemory }: ThreadEnded): Refusal {
    if (this.wasEnded) return stopping();
    const [blamed] = this.data.lastJob;
    if (blamed !== 0 && blamed !== id) return new ThreadInterrupted();
    if (!isOutOfMemory)
      return new Refusal(500, "The gateway's thread has failed at this request. Its log has the cause.");
    return new Refusal(
      422,
      `This request takes more than the ${this.heapMegabytes} MB of memory that a thread of the gateway has. Send or ask for less at once, or ask the operator for a higher --memory-megabytes.`,
    );
  }
}

/** The worker threads that parse and format for the gateway. Each starts when it is first needed. */
@Injectable()
export class GatewayThreads implements OnApplicationShutdown {
  readonly #pools = new Map<PoolName, ThreadPool<GatewayThread>>();
  #lastJobId = 0;
  #isClosed = false;

  constructor(
    private readonly log: Log,
    private readonly settings: GatewaySettings,
  ) {
    const { threadsPerPool, heapMegabytes } = budgetOf(settings.memoryBytes);
    for (const name of POOLS) this.#pools.set(name, new ThreadPool(threadsPerPool, () => this.#start(heapMegabytes)));
  }

  pin(pool: PoolName, { owner = '' }: Caller): PinnedThread {
    if (this.#isClosed) throw stopping();
    // The ids wrap around, since they are shared as 32-bit integers.
    const job = { id: (this.#lastJobId = (this.#lastJobId % 0x7fffffff) + 1), owner };
    let thread: GatewayThread;
    let release = (): void => undefined;
    void this.#pools.get(pool)?.use(owner, (chosen) => {
      thread = chosen;
      return new Promise<void>((resolve) => (release = resolve));
    });
    const call: PinnedThread['call'] = (work) =>
      work(thread.api, job).catch((error: unknown) => {
        throw error instanceof ThreadEnded ? thread.refusalFor(job, error) : error;
      });
    return { call, release };
  }

  async run<Result>(pool: PoolName, caller: Caller, call: Call<Result>): Promise<Result> {
    const pin = this.pin(pool, caller);
    try {
      return await pin.call(call);
    } finally {
      pin.release();
    }
  }

  async onApplicationShutdown(): Promise<void> {
    this.#isClosed = true;
    await Promise.all([...this.#pools.values()].map((pool) => pool.close()));
  }

  #start(heapMegabytes: number): GatewayThread {
    const { schemas, logger } = this.settings;
    const services: Partial<MainServices> = {
      read: (partition, position) => this.log.read(partition, position),
      extent: (partition) => this.log.extent(partition),
      findSchema: schemas && schemaLookupOf(schemas),
    };
    const lastJob = new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT));
    const thread = new GatewayThread(heapMegabytes, services, { hasSchemas: schemas !== undefined, lastJob });
    void thread.ended.then(({ message }) => {
      if (!thread.wasEnded) logger.error({ reason: message }, 'a thread has died');
    });
    return thread;
  }
}
