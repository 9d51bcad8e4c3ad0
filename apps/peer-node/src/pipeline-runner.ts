import { setTimeout } from 'node:timers/promises';
import type { Logger } from 'pino';
import type { DatasetSource, PipelineReport } from '#control';
import type { Log } from '#log';
import { openPipeline, type Assignment, type HostFor, type Membership, type Pipeline } from '#pipeline';
import { addTraffic, type Traffic } from '#plan';
import type { Progress } from '#records';
import { Runner } from './runner.js';

const KIND = { noun: 'pipeline', retryMs: { first: 100, most: 2000 } } as const;
/** How long a pipeline that has nothing to wait for rests, unless its membership changes. */
const REST_MS = 1000;

export interface SourcedMembership extends Membership {
  /** Where its `datasets` came from. */
  readonly sources: readonly DatasetSource[];
}

export class PipelineRunner extends Runner {
  #pipeline: Pipeline | undefined;
  #earlierBusyMs = 0;
  #datasets: readonly DatasetSource[] | undefined;
  /** By flow, since this runner started. */
  readonly #traffic = new Map<string, Traffic>();
  readonly #progress = new Map<string, Progress>();
  readonly #unreported = new Set<string>();

  constructor(
    private readonly log: Log,
    private readonly assignment: Assignment,
    private membership: SourcedMembership,
    private readonly hostFor: HostFor,
    logger: Logger,
    onNews: () => void,
  ) {
    super(KIND, assignment.id, assignment.generation, logger, onNews);
  }

  get busyMs(): number {
    return this.#earlierBusyMs + (this.#pipeline?.busyMs ?? 0);
  }

  follow(membership: SourcedMembership): void {
    this.membership = membership;
    const ids = new Set(membership.members.map(({ id }) => id));
    for (const id of this.#progress.keys()) if (!ids.has(id)) this.#progress.delete(id);
    for (const flow of this.#traffic.keys()) if (!membership.routes?.segments[flow]) this.#traffic.delete(flow);
    this.wake();
  }

  /** Makes the next report complete, for an optimizer that may have missed one. */
  repeatProgress(): void {
    for (const id of this.#progress.keys()) this.#unreported.add(id);
  }

  takeReport(load: number): PipelineReport {
    const progress = Object.fromEntries([...this.#progress].filter(([id]) => this.#unreported.has(id)));
    this.#unreported.clear();
    const { itemsRead = 0, position } = this.#pipeline ?? {};
    const counts = { load, busyMs: this.busyMs, traffic: Object.fromEntries(this.#traffic), itemsRead };
    return {
      ...this.standing,
      ...counts,
      position,
      datasets: this.#datasets,
      progress,
    };
  }

  protected async work(): Promise<void> {
    const pipeline = await openPipeline(this.log, this.assignment, this.hostFor);
    [this.#earlierBusyMs, this.#pipeline] = [this.busyMs, pipeline];
    try {
      while (!this.stopped.aborted) {
        const signal = this.nextWait();
        this.#datasets = this.membership.sources;
        const hasWorked = await pipeline.step(this.membership, signal);
        if (hasWorked || this.standing.state !== 'running') this.#noteProgress(pipeline);
        else await setTimeout(REST_MS, undefined, { signal }).catch(() => undefined);
      }
    } finally {
      await pipeline.release();
    }
  }

  #noteProgress(pipeline: Pipeline): void {
    this.noteSuccess();
    for (const [id, progress] of pipeline.takeProgress()) {
      this.#progress.set(id, progress);
      this.#unreported.add(id);
    }
    for (const [flow, traffic] of pipeline.takeTraffic())
      this.#traffic.set(flow, addTraffic(this.#traffic.get(flow), traffic));
    this.onNews();
  }
}
