import { setTimeout } from 'node:timers/promises';
import type { Logger } from 'pino';
import type { DatasetSource, PipelineReport } from '#control';
import type { Log } from '#log';
import { openPipeline, type Assignment, type HostFor, type Membership, type Pipeline } from '#runtime';
import { addTraffic, type Traffic } from '#plan';
import type { Progress } from '#records';
import { Runner } from './runner.js';

const KIND = { noun: 'pipeline', retryMs: { first: 100, most: 2000 } } as const;
/** How long a pipeline that has nothing to wait for rests, unless its membership changes. */
const REST_MS = 1000;
/** Every step moves all members on, so a pipeline with many says less often how far they are. */
const CROWDED = { members: 200, progressMs: 1000 };

interface SourcedMembership extends Membership {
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
  #progressDueMs = 0;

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
    this.#collectProgress();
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
    const pipeline = await openPipeline(this.log, this.assignment, this.hostFor, (member, err) =>
      this.logger.error({ pipeline: this.id, member, err }, 'a query failed, and waits to be resumed or edited'),
    );
    [this.#earlierBusyMs, this.#pipeline] = [this.busyMs, pipeline];
    try {
      for (let followed: SourcedMembership | undefined; !this.stopped.aborted;) {
        const [signal, { membership }] = [this.nextWait(), this];
        this.#datasets = membership.sources;
        const hasWorked = await pipeline.step(membership, signal);
        // The optimizer waits for the word that a halt is obeyed.
        if (membership !== followed && Object.keys(membership.halts ?? {}).length > 0) this.#progressDueMs = 0;
        followed = membership;
        if (hasWorked || this.standing.state !== 'running') this.#noteStep(pipeline);
        else await setTimeout(REST_MS, undefined, { signal }).catch(() => undefined);
      }
    } finally {
      await pipeline.release();
    }
  }

  #noteStep(pipeline: Pipeline): void {
    this.noteSuccess();
    this.#collectProgress();
    for (const [flow, traffic] of pipeline.takeTraffic())
      this.#traffic.set(flow, addTraffic(this.#traffic.get(flow), traffic));
    this.onNews();
  }

  /** What is not yet due is left for a later step or report. */
  #collectProgress(): void {
    if (!this.#pipeline || performance.now() < this.#progressDueMs) return;
    const changed = this.#pipeline.takeProgress();
    for (const [id, progress] of changed) {
      this.#progress.set(id, progress);
      this.#unreported.add(id);
    }
    if (changed.size >= CROWDED.members) this.#progressDueMs = performance.now() + CROWDED.progressMs;
  }
}
