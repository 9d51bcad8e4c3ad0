import { Injectable } from '@nestjs/common';
import { Subject } from 'rxjs';
import { OptimizerClient, type ConnectorReport } from '#control';
import { Log } from '#log';
import type { ConnectorStatus } from '#runtime';
import {
  AssignmentsService,
  sameEntries,
  type DesiredWork,
  type DesiredConnector,
} from '../orders/assignments.service.js';
import { PeerSettings } from '../peer-settings.js';
import { SandboxService } from '../plugins/sandbox.service.js';
import { RemoteJobsService } from '../plugins/remote-jobs.service.js';
import { hostOf } from './connector-hosts.js';
import { commonServices } from './peer-services.js';
import { PipelineRunner, type ClaimWork } from './pipeline-runner.js';
import { ConnectorReports } from './reports.js';

/** How long a connector runs apart from its queries after it has met another writer of its stream, or was costly. */
const APART_MS = 600_000;

interface PlannedClaim extends ClaimWork {
  readonly generation: number;
  readonly connectors: DesiredConnector[];
}

function isSame(a: ClaimWork | undefined, b: ClaimWork): boolean {
  return a !== undefined && a.queries === b.queries && sameEntries(a.connectors, b.connectors);
}

/** Runs the pipelines and connectors that the optimizer assigns. They keep running while the optimizer is away. */
@Injectable()
export class PipelinesService {
  /** Fires when there is something to report. */
  readonly news = new Subject<void>();
  #desired: DesiredWork = { pipelines: [], connectors: [] };
  /** What each claim should run, and the runners that do so. Both are by the claim's id. */
  #claimed = new Map<string, PlannedClaim>();
  readonly #runners = new Map<string, PipelineRunner>();
  readonly #stopping = new Set<PipelineRunner>();
  readonly #connectorReports = new Map<string, ConnectorReports>();
  /** The connectors that may not join queries for now. */
  readonly #apart = new Set<string>();
  #isClosed = false;

  constructor(
    private readonly log: Log,
    private readonly optimizer: OptimizerClient,
    private readonly plugins: SandboxService,
    private readonly work: RemoteJobsService,
    private readonly settings: PeerSettings,
    assignments: AssignmentsService,
  ) {
    assignments.desired.subscribe((desired) => this.#follow(desired));
  }

  /** The runners that have queries. */
  get runners(): PipelineRunner[] {
    return [...this.#runners.values()].filter(({ hasQueries }) => hasQueries);
  }

  get isIdle(): boolean {
    return this.#runners.size === 0;
  }

  /** Returns the reports of the connectors that have news. */
  takeConnectorReports(): ConnectorReport[] {
    return [...this.#connectorReports.values()].flatMap((reports) => reports.take() ?? []);
  }

  /** Makes the next reports complete, for an optimizer that may have missed some. */
  repeatReports(): void {
    for (const { reports } of this.runners) reports.repeat();
    for (const { id, spec } of this.#desired.connectors)
      this.#connectorReports.get(id)?.repeat(spec.kind === 'deliveries' ? spec.deliveries : []);
  }

  async close(): Promise<void> {
    this.#follow({ pipelines: [], connectors: [] });
    this.#isClosed = true;
    await Promise.all(Array.from(this.#stopping, ({ finished }) => finished));
  }

  #follow(desired: DesiredWork): void {
    if (this.#isClosed) return;
    this.#desired = desired;
    const generations = new Map(desired.connectors.map(({ id, generation }) => [id, generation]));
    for (const [id, { generation }] of this.#connectorReports)
      if (generations.get(id) !== generation) this.#connectorReports.delete(id);
    for (const [id, generation] of generations)
      if (!this.#connectorReports.has(id)) this.#connectorReports.set(id, new ConnectorReports(id, generation));
    this.#arrange();
  }

  #arrange(): void {
    const before = this.#claimed;
    this.#claimed = this.#divide(before);
    for (const [id, runner] of this.#runners)
      if (this.#claimed.get(id)?.generation !== runner.generation) this.#stop(runner);
    for (const [id, claimed] of this.#claimed) {
      const runner = this.#runners.get(id);
      if (!runner) this.#runners.set(id, this.#start(id, claimed));
      else if (!isSame(before.get(id), claimed)) runner.follow(claimed);
    }
  }

  /** Divides the work among claims. A connector that moves waits until its former claim has committed and let go. */
  #divide(before: ReadonlyMap<string, PlannedClaim>): Map<string, PlannedClaim> {
    const { pipelines, connectors } = this.#desired;
    const claimed = new Map<string, PlannedClaim>(
      pipelines.map((queries) => [
        queries.assignment.id,
        { generation: queries.assignment.generation, queries, connectors: [] },
      ]),
    );
    const hosts = new Map([...before].flatMap(([host, own]) => own.connectors.map(({ id }) => [id, host] as const)));
    const runners = [...this.#runners.values(), ...this.#stopping];
    for (const connector of connectors) {
      const host = this.#apart.has(connector.id) ? undefined : hostOf(connector, pipelines, hosts.get(connector.id));
      const { id, generation } = host?.assignment ?? connector;
      const running = this.#runners.get(id);
      const own = running?.generation === generation ? running : undefined;
      if (runners.some((runner) => runner !== own && runner.holds(connector.id))) continue;
      if (host) claimed.get(id)?.connectors.push(connector);
      else claimed.set(id, { generation, connectors: [connector] });
    }
    return claimed;
  }

  #start(id: string, claimed: PlannedClaim): PipelineRunner {
    const { log, optimizer, work } = this;
    const { threads, folders, schemas, logger } = this.settings;
    return new PipelineRunner(id, claimed.generation, claimed, {
      log,
      threads,
      folders,
      logger,
      hasSchemas: schemas !== undefined,
      services: commonServices(
        { sandbox: this.plugins.sandbox, work, optimizer, schemas, logger },
        id,
        claimed.queries?.owner,
      ),
      onNews: () => this.news.next(),
      onConnectorStatus: (status) => this.#noteStatus(status),
      onRelease: () => this.#arrange(),
      setApart: (connectors) => this.#setApart(connectors),
    });
  }

  #stop(runner: PipelineRunner): void {
    runner.stop();
    this.#runners.delete(runner.id);
    this.#stopping.add(runner);
    void runner.finished.then(() => {
      this.#stopping.delete(runner);
      this.#arrange();
    });
  }

  #noteStatus(status: ConnectorStatus): void {
    const reports = this.#connectorReports.get(status.id);
    const { id: connector, generation, trouble: reason } = status;
    if (reports?.generation !== generation) return;
    if (reason !== undefined && reason !== reports.trouble)
      this.settings.logger.warn({ connector, generation, reason }, 'the connector failed, and reloads its checkpoint');
    if (reports.add(status)) this.news.next();
  }

  #setApart(connectors: readonly string[]): void {
    for (const id of connectors) this.#apart.add(id);
    this.#arrange();
    const rejoin = (): void => {
      for (const id of connectors) this.#apart.delete(id);
      this.#arrange();
    };
    setTimeout(rejoin, APART_MS).unref();
  }
}
