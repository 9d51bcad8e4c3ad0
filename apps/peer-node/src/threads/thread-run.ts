import { once } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import { BackOff } from '#common';
import { SENDING_GRACE_MS } from '#connectors';
import { PIPELINE_BACK_OFF } from '#runtime';
import { byReference, ThreadEnded } from '#threads';
import type { PeerServices, PipelineJob } from '../worker/protocol.js';
import { OrdersFeed, type ThreadOrders } from './orders-feed.js';
import type { PipelineThread, PipelineThreads, ThreadKind } from './pipeline-threads.js';

/** How long a pipeline may take to stop. Deliveries finish their last sending, but a removed query must stop soon. */
const STOP_MS = { shared: 3 * SENDING_GRACE_MS, isolated: 700 };
/** After a thread runs out of memory outside any query, its pipelines avoid the shared threads for this long. */
const QUARANTINE_MS = 600_000;

interface ThreadRunSettings {
  readonly job: PipelineJob;
  readonly threads: PipelineThreads;
  readonly kind: ThreadKind;
  /** Runs with the same key have the same thread. */
  readonly threadKey: string;
  readonly services: Omit<PeerServices, 'nextChange'>;
  /** Is told of each failure before the next attempt. `culprit` is the member that ended the thread, if one did. */
  readonly onFailure: (error: Error, culprit: string | undefined) => Promise<void>;
}

/** Keeps one pipeline running in a thread. After a failure it restarts the pipeline from its last commit. */
export class ThreadRun {
  /** Resolves once the pipeline can do nothing more. It never rejects. */
  readonly finished: Promise<void>;
  readonly backOff = new BackOff(PIPELINE_BACK_OFF);
  readonly #stopping = new AbortController();
  #feed: OrdersFeed | undefined;
  #quarantineEndMs = 0;

  constructor(
    private orders: ThreadOrders,
    private readonly settings: ThreadRunSettings,
  ) {
    this.finished = this.#run();
  }

  follow(orders: ThreadOrders): void {
    this.orders = orders;
    this.#feed?.follow(orders);
  }

  stop(): void {
    this.#stopping.abort();
  }

  async #run(): Promise<void> {
    const { signal } = this.#stopping;
    const { threads, kind, threadKey } = this.settings;
    while (!signal.aborted) {
      const pool = threads.pools[performance.now() < this.#quarantineEndMs ? 'isolated' : kind];
      await pool.use(threadKey, (thread) =>
        this.#attempt(thread).catch((error: Error) => this.#recover(error, thread)),
      );
      await this.backOff.wait(signal);
    }
  }

  async #attempt(thread: PipelineThread): Promise<void> {
    const { job, services } = this.settings;
    const feed = new OrdersFeed(this.orders);
    this.#feed = feed;
    const over = new AbortController();
    const own: PeerServices = { ...services, nextChange: (signal) => feed.next(signal) };
    // A pipeline that is given up may still be running, and must not commit or read any more.
    const guarded = new Proxy(own, {
      get: (target, name): unknown => (over.signal.aborted ? undefined : Reflect.get(target, name)),
    });
    try {
      await Promise.race([
        thread.api.run(job, byReference(guarded), this.#stopping.signal),
        this.#outlastStop(thread, over.signal),
      ]);
    } finally {
      over.abort();
    }
  }

  async #outlastStop(thread: PipelineThread, signal: AbortSignal): Promise<void> {
    const { isIsolated } = this.settings.job;
    const stop = this.#stopping.signal;
    if (!stop.aborted) await once(stop, 'abort', { signal });
    await setTimeout(isIsolated ? STOP_MS.isolated : STOP_MS.shared, undefined, { signal });
    if (isIsolated && this.orders.membership.members.some(({ id }) => id === thread.signs.member))
      await thread.end('a query that it ran was removed');
  }

  async #recover(error: Error, { hasHung, signs }: PipelineThread): Promise<void> {
    if (this.#stopping.signal.aborted) return;
    const isOutOfMemory = error instanceof ThreadEnded && error.isOutOfMemory;
    const running = isOutOfMemory || hasHung ? signs.member : undefined;
    if (isOutOfMemory && running === undefined) this.#quarantineEndMs = performance.now() + QUARANTINE_MS;
    const culprit = this.orders.membership.members.find(({ id }) => id === running)?.id;
    await this.settings.onFailure(error, culprit).catch(() => undefined);
  }
}
