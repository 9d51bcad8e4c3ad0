import { once } from 'node:events';
import type { Logger } from 'pino';
import { BackOff, ClaimLost, Fenced, PositionConflict, TopicEnded } from '#common';
import type { DatasetLocation, PipelineReport, RunReport } from '#control';
import type { Log } from '#log';
import { datasetsOf, keyOfDataset } from '#plan';
import {
  CONNECTOR_BACK_OFF,
  PIPELINE_BACK_OFF,
  SHARED,
  Supervisor,
  type ConnectorStatus,
  type Membership,
  type StepReport,
} from '#runtime';
import type { DesiredConnector, DesiredPipeline } from '../orders/assignments.service.js';
import type { ThreadOrders } from '../threads/orders-feed.js';
import type { PipelineThreads, ThreadKind } from '../threads/pipeline-threads.js';
import { ThreadRun } from '../threads/thread-run.js';
import type { PeerServices, PipelineJob } from '../worker/protocol.js';
import { isTransactional } from './connector-hosts.js';
import type { CommonServices } from './peer-services.js';
import { QueryReports } from './reports.js';

const NO_MEMBERS: Membership = { members: [], horizon: 0 };

/** What one claim runs: a partition's queries with the connectors that have joined them, or one connector alone. */
export interface ClaimWork {
  readonly queries?: DesiredPipeline;
  readonly connectors: readonly DesiredConnector[];
}

interface RunnerContext extends Pick<PipelineJob, 'folders' | 'hasSchemas'> {
  readonly log: Log;
  readonly threads: PipelineThreads;
  readonly services: CommonServices;
  readonly logger: Logger;
  onNews(): void;
  onConnectorStatus(status: ConnectorStatus): void;
  /** Is called when the runner has let go of a connector's checkpoint. */
  onRelease(): void;
  /** Asks for these connectors to run by themselves, so that their troubles don't affect the queries. */
  setApart(connectors: readonly string[]): void;
}

/** The catalogues and regions that these members read. An isolated pipeline loads only those. */
function datasetsFor({ members }: Membership, all: readonly DatasetLocation[]): DatasetLocation[] {
  const queries = members.flatMap((member) => ('query' in member ? [member.query] : []));
  const fallbacks = members.flatMap((member) => ('fallback' in member ? (member.fallback ?? []) : []));
  const read = new Set(datasetsOf(...queries, ...fallbacks).map(keyOfDataset));
  return all.filter((source) => read.has(keyOfDataset(source)));
}

/** Runs one generation of a claim in the peer's threads, and claims it again after any failure except being fenced. */
export class PipelineRunner {
  /** Resolves once the runner has stopped. It never rejects. */
  readonly finished: Promise<void>;
  readonly reports = new QueryReports();
  #runState: Pick<RunReport, 'state' | 'trouble'> = { state: 'opening' };
  #supervisor: Supervisor | undefined;
  /** Ends the present claim with an error. */
  #abandon: (error: Error) => void = () => {};
  /** The shared and isolated pipelines, by their keys. */
  readonly #runs = new Map<string, ThreadRun>();
  readonly #stoppingRuns = new Set<Promise<void>>();
  /** The connectors whose checkpoints have joined the claim. */
  readonly #joined = new Set<string>();
  readonly #backOff: BackOff;
  readonly #stopping = new AbortController();

  constructor(
    readonly id: string,
    readonly generation: number,
    private work: ClaimWork,
    private readonly context: RunnerContext,
  ) {
    this.#backOff = new BackOff(work.queries ? PIPELINE_BACK_OFF : CONNECTOR_BACK_OFF);
    this.finished = this.#run();
  }

  get hasQueries(): boolean {
    return this.work.queries !== undefined;
  }

  /** Whether the runner may still write this connector's checkpoint. */
  holds(connector: string): boolean {
    return connector === this.id || this.#joined.has(connector);
  }

  follow(work: ClaimWork): void {
    const before = this.work;
    this.work = work;
    if (work.queries && work.queries !== before.queries) {
      this.reports.keepOnly(this.#membership);
      try {
        this.#supervisor?.follow(this.#membership);
      } catch (error) {
        return this.#abandon(error as Error);
      }
    }
    this.#distribute();
  }

  stop(): void {
    this.#stopping.abort();
  }

  takeReport(load: number): PipelineReport {
    const { id, generation } = this;
    return { id, generation, ...this.#runState, load, ...this.reports.take(this.work.queries?.datasets ?? []) };
  }

  get #membership(): Membership {
    if (!this.work.queries) return NO_MEMBERS;
    const { members, routes, halts, horizon } = this.work.queries;
    return { members, routes, halts, horizon };
  }

  async #run(): Promise<void> {
    const { signal } = this.#stopping;
    while (!signal.aborted && this.#runState.state !== 'fenced') {
      try {
        await this.#holdClaim();
      } catch (error) {
        if (signal.aborted) return;
        this.#noteLostClaim(error as Error);
        await this.#backOff.wait(signal);
      }
    }
  }

  async #holdClaim(): Promise<void> {
    const { log, threads } = this.context;
    const { id, generation } = this;
    const supervisor = await Supervisor.open(log, this.work.queries?.assignment ?? { id, generation }, threads.budget, {
      onReport: (pipeline, report) => this.#noteReport(pipeline, report),
      onMoves: () => this.#distribute(),
    });
    const over = new AbortController();
    try {
      if (this.#stopping.signal.aborted) return;
      supervisor.follow(this.#membership);
      this.#supervisor = supervisor;
      this.#distribute();
      const abandoned = new Promise<never>((_, reject) => (this.#abandon = reject));
      await Promise.race([
        once(this.#stopping.signal, 'abort', { signal: over.signal }),
        supervisor.failure,
        abandoned,
      ]);
    } finally {
      over.abort();
      this.#supervisor = undefined;
      for (const key of this.#runs.keys()) this.#stopRun(key);
      await Promise.all(this.#stoppingRuns);
      await supervisor.release();
      this.#joined.clear();
      this.context.onRelease();
    }
  }

  /** Gives each pipeline its orders, and starts and stops the isolated ones. */
  #distribute(): void {
    const supervisor = this.#supervisor;
    if (!supervisor) return;
    const { memberships } = supervisor;
    for (const key of this.#runs.keys()) if (!memberships.has(key)) this.#stopRun(key);
    for (const [key, membership] of memberships) {
      const orders = this.#ordersOf(key, membership);
      const run = this.#runs.get(key);
      if (run) run.follow(orders);
      else this.#runs.set(key, this.#startRun(key, orders, supervisor));
    }
  }

  #ordersOf(key: string, membership: Membership): ThreadOrders {
    const datasets = this.work.queries?.datasets ?? [];
    if (key !== SHARED) return { membership, datasets: datasetsFor(membership, datasets), connectors: [] };
    const connectors = this.work.connectors.map((own) => ({ ...own, isTransactional: isTransactional(own) }));
    return { membership, datasets, connectors };
  }

  #startRun(key: string, orders: ThreadOrders, supervisor: Supervisor): ThreadRun {
    const { threads, folders, hasSchemas } = this.context;
    const isIsolated = key !== SHARED;
    const sharedKind: ThreadKind =
      this.hasQueries || orders.connectors[0].spec.kind === 'source' ? 'shared' : 'deliveries';
    return new ThreadRun(orders, {
      job: { assignment: this.work.queries?.assignment, isIsolated, folders, hasSchemas },
      threads,
      kind: isIsolated ? 'isolated' : sharedKind,
      threadKey: isIsolated ? `owner ${orders.membership.members[0].owner ?? ''}` : this.id,
      services: this.#servicesFor(key, supervisor),
      onFailure: (error, culprit) => this.#recover(key, supervisor, error, culprit),
    });
  }

  #stopRun(key: string): void {
    const run = this.#runs.get(key) as ThreadRun;
    this.#runs.delete(key);
    run.stop();
    const end = run.finished.then(() => {
      this.#stoppingRuns.delete(end);
      if (!this.#runs.has(key)) this.reports.forgetPipeline(key);
    });
    this.#stoppingRuns.add(end);
  }

  #servicesFor(key: string, supervisor: Supervisor): Omit<PeerServices, 'nextChange'> {
    const own = supervisor.servicesFor(key);
    return {
      ...this.context.services,
      ...own,
      noteDatasets: (sources) => this.reports.noteDatasets(key, sources),
      openConnector: (id, generation) => {
        // Another claim may have the connector's checkpoint by now.
        if (!this.work.connectors.some((connector) => connector.id === id)) throw new Error('it has been moved');
        this.#joined.add(id);
        return own.openConnector(id, generation);
      },
      closeConnector: (id) => this.#release(id, supervisor),
    };
  }

  async #release(connector: string, supervisor: Supervisor): Promise<void> {
    await supervisor.servicesFor(SHARED).closeConnector(connector);
    this.#joined.delete(connector);
    this.context.onRelease();
  }

  #noteReport(key: string, report: StepReport): void {
    this.#backOff.reset();
    this.#runs.get(key)?.backOff.reset();
    if (key === SHARED) this.#runState = { state: 'running' };
    this.reports.add(key, report);
    for (const status of report.connectors) this.context.onConnectorStatus(status);
    if (!this.hasQueries) return;
    const costly = report.connectors.filter(({ isCostly }) => isCostly);
    if (costly.length > 0) this.context.setApart(costly.map(({ id }) => id));
    this.context.onNews();
  }

  /** Handles the failure of one pipeline, while the claim itself still holds. */
  async #recover(key: string, supervisor: Supervisor, error: Error, culprit: string | undefined): Promise<void> {
    if (culprit !== undefined) await supervisor.blame(culprit, error.message);
    if (key !== SHARED)
      return this.context.logger.warn(
        { pipeline: this.id, reason: error.message },
        'an isolated pipeline failed, and starts again',
      );
    this.#noteTrouble(error);
    for (const id of [...this.#joined]) await this.#release(id, supervisor);
  }

  /** Handles a failed claim. A fenced runner stays stopped, since a new claim would fence the rightful owner. */
  #noteLostClaim(error: Error): void {
    const { id, generation } = this;
    if (error instanceof Fenced) {
      this.context.logger.info({ pipeline: id, generation }, 'the pipeline was fenced');
      return this.#note({ state: 'fenced' });
    }
    if (error instanceof ClaimLost) return;
    const sources = this.work.connectors.flatMap(({ id: source, spec }) =>
      spec.kind === 'source' ? [{ source, spec }] : [],
    );
    const isOfSource = sources.length > 0 && (error instanceof PositionConflict || error instanceof TopicEnded);
    if (!isOfSource) return this.#noteTrouble(error);
    if (this.hasQueries) return this.context.setApart(sources.map(({ source }) => source));
    this.#noteTrouble(new Error(`the stream "${sources[0].spec.stream.name}" has ended, and takes no more items`));
  }

  #noteTrouble({ message, stack }: Error): void {
    if (this.#runState.trouble === message) return;
    const about = { pipeline: this.id, generation: this.generation, reason: message, stack };
    this.context.logger.warn(about, 'the pipeline failed, and reloads its checkpoint');
    this.#note({ state: 'opening', trouble: message });
  }

  /** Connectors that had joined a fenced claim still own their checkpoints, and so are reported as opening. */
  #note(runState: Pick<RunReport, 'state' | 'trouble'>): void {
    this.#runState = runState;
    const state = this.hasQueries ? 'opening' : runState.state;
    for (const { id, generation } of this.work.connectors)
      this.context.onConnectorStatus({ id, generation, ...runState, state });
    this.context.onNews();
  }
}
