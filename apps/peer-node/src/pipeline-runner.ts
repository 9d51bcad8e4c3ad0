import { setTimeout } from 'node:timers/promises';
import type { Logger } from 'pino';
import type { DatasetSource, PipelineReport } from '#control';
import { Fenced, type Log } from '#log';
import { openPipeline, type Assignment, type HostFor, type Membership, type Pipeline } from '#pipeline';
import { addTraffic, type Traffic } from '#plan';
import type { Progress } from '#records';

const RETRY_MS = { first: 100, most: 2000 };
/** How long a pipeline that has nothing to wait for rests, unless its membership changes. */
const REST_MS = 1000;

export interface SourcedMembership extends Membership {
  /** Where its `datasets` came from. */
  readonly sources: readonly DatasetSource[];
}

/** Runs one generation of one pipeline, and reopens it from its checkpoint after any failure but being fenced. */
export class PipelineRunner {
  readonly finished: Promise<void>;
  #state: PipelineReport['state'] = 'opening';
  #trouble: string | undefined;
  #isStopped = false;
  #wake = new AbortController();
  #pipeline: Pipeline | undefined;
  #retryMs = RETRY_MS.first;
  #earlierBusyMs = 0;
  #datasets: readonly DatasetSource[] | undefined;
  /** By flow, since this runner started. */
  readonly #traffic = new Map<string, Traffic>();
  readonly #progress = new Map<string, Progress>();
  readonly #unreported = new Set<string>();

  constructor(
    private readonly log: Log,
    readonly assignment: Assignment,
    private membership: SourcedMembership,
    private readonly hostFor: HostFor,
    private readonly logger: Logger,
    private readonly onNews: () => void,
  ) {
    this.finished = this.#run();
  }

  get busyMs(): number {
    return this.#earlierBusyMs + (this.#pipeline?.busyMs ?? 0);
  }

  follow(membership: SourcedMembership): void {
    this.membership = membership;
    const ids = new Set(membership.members.map(({ id }) => id));
    for (const id of this.#progress.keys()) if (!ids.has(id)) this.#progress.delete(id);
    for (const flow of this.#traffic.keys()) if (!membership.routes?.segments[flow]) this.#traffic.delete(flow);
    this.#wake.abort();
  }

  stop(): void {
    this.#isStopped = true;
    this.#wake.abort();
  }

  /** Makes the next report complete, for an optimizer that may have missed one. */
  repeatProgress(): void {
    for (const id of this.#progress.keys()) this.#unreported.add(id);
  }

  takeReport(load: number): PipelineReport {
    const progress = Object.fromEntries([...this.#progress].filter(([id]) => this.#unreported.has(id)));
    this.#unreported.clear();
    const { id, generation } = this.assignment;
    const { itemsRead = 0, position } = this.#pipeline ?? {};
    const counts = { load, busyMs: this.busyMs, traffic: Object.fromEntries(this.#traffic), itemsRead };
    return {
      id,
      generation,
      state: this.#state,
      trouble: this.#trouble,
      ...counts,
      position,
      datasets: this.#datasets,
      progress,
    };
  }

  async #run(): Promise<void> {
    while (!this.#isStopped && this.#state !== 'fenced') {
      try {
        await this.#runUntilStopped(await openPipeline(this.log, this.assignment, this.hostFor));
      } catch (error) {
        if (!this.#isStopped) await this.#recover(error as Error);
      }
    }
  }

  async #runUntilStopped(pipeline: Pipeline): Promise<void> {
    [this.#earlierBusyMs, this.#pipeline] = [this.busyMs, pipeline];
    try {
      while (!this.#isStopped) {
        const { signal } = (this.#wake = new AbortController());
        this.#datasets = this.membership.sources;
        const hasWorked = await pipeline.step(this.membership, signal);
        if (hasWorked || this.#state !== 'running') this.#noteSuccess(pipeline);
        else await setTimeout(REST_MS, undefined, { signal }).catch(() => undefined);
      }
    } finally {
      await pipeline.release();
    }
  }

  #noteSuccess(pipeline: Pipeline): void {
    [this.#state, this.#trouble, this.#retryMs] = ['running', undefined, RETRY_MS.first];
    for (const [id, progress] of pipeline.takeProgress()) {
      this.#progress.set(id, progress);
      this.#unreported.add(id);
    }
    for (const [flow, traffic] of pipeline.takeTraffic())
      this.#traffic.set(flow, addTraffic(this.#traffic.get(flow), traffic));
    this.onNews();
  }

  async #recover(error: Error): Promise<void> {
    const { id: pipeline, generation } = this.assignment;
    // Claiming again after being fenced would fence the rightful owner.
    if (error instanceof Fenced) {
      [this.#state, this.#trouble] = ['fenced', undefined];
      this.logger.info({ pipeline, generation }, 'the pipeline was fenced');
      return this.onNews();
    }
    if (this.#trouble !== error.message)
      this.logger.warn(
        { pipeline, generation, reason: error.message },
        'the pipeline failed, and reloads its checkpoint',
      );
    [this.#state, this.#trouble] = ['opening', error.message];
    await setTimeout(this.#retryMs, undefined, { signal: (this.#wake = new AbortController()).signal }).catch(
      () => undefined,
    );
    this.#retryMs = Math.min(2 * this.#retryMs, RETRY_MS.most);
  }
}
