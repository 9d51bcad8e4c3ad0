import { randomUUID } from 'node:crypto';
import { Injectable, type OnApplicationBootstrap, type OnModuleDestroy } from '@nestjs/common';
import { asyncScheduler, interval, merge, Subject, Subscription, throttleTime } from 'rxjs';
import { pollUntil, SharedCall } from '#common';
import { OptimizerClient, residentBytes, type Heartbeat } from '#control';
import { AssignmentsService } from '../orders/assignments.service.js';
import { PeerSettings } from '../peer-settings.js';
import { PipelinesService } from '../pipelines/pipelines.service.js';
import { SandboxService } from '../plugins/sandbox.service.js';
import { RemoteJobsService } from '../plugins/remote-jobs.service.js';
import { ReportQueue } from './report-queue.js';
import { LoadMeter } from './load-meter.js';

const HEARTBEAT_MS = 1000;
/** This is well below the time after which a silent peer counts as lost, so one lost message does no harm. */
const ANSWER_TIMEOUT_MS = 2000;
const NEWS_GAP_MS = 200;
const LEAVE_MS_MAX = 5000;

/** Tells the optimizer what runs here, and follows its answer. */
@Injectable()
export class HeartbeatService implements OnApplicationBootstrap, OnModuleDestroy {
  readonly replaced = new Subject<void>();
  #isHeard = false;
  readonly #incarnation = randomUUID();
  readonly #load = new LoadMeter();
  readonly #reports = new ReportQueue();
  #timers = new Subscription();
  #state: Heartbeat['state'] = 'up';
  #term: string | undefined;
  readonly #exchanges = new SharedCall(() => this.#exchange());

  constructor(
    private readonly assignments: AssignmentsService,
    private readonly pipelines: PipelinesService,
    private readonly plugins: SandboxService,
    private readonly work: RemoteJobsService,
    private readonly optimizer: OptimizerClient,
    private readonly settings: PeerSettings,
  ) {}

  onApplicationBootstrap(): Promise<void> {
    const news = this.pipelines.news.pipe(throttleTime(NEWS_GAP_MS, asyncScheduler, { leading: true, trailing: true }));
    this.#timers = merge(interval(HEARTBEAT_MS), news).subscribe(() => void this.beat());
    return this.beat();
  }

  async onModuleDestroy(): Promise<void> {
    this.#timers.unsubscribe();
    await this.pipelines.close();
  }

  /** Sends a heartbeat. Only one is under way at a time, and all who ask meanwhile share the next. */
  beat(): Promise<void> {
    return this.#exchanges.ask();
  }

  /** Has the pipelines and connectors moved to other peers, if there are any, and then signs off. */
  async leave(): Promise<void> {
    this.#state = 'draining';
    const deadline = Date.now() + LEAVE_MS_MAX;
    await this.beat();
    await pollUntil(() => this.pipelines.isIdle, { everyMs: 50, timeoutMs: deadline - Date.now() });
    await this.pipelines.close();
    this.#state = 'left';
    await this.beat();
  }

  async #exchange(): Promise<void> {
    if (this.#timers.closed) return;
    const { id: peer, labels, folders, site, logger } = this.settings;
    const { runners } = this.pipelines;
    this.#load.measure(runners, this.settings.threads.all);
    const pipelines = runners.map((runner) => runner.takeReport(this.#load.of(runner)));
    const connectors = this.pipelines.takeConnectorReports();
    try {
      const heartbeat = {
        peer,
        labels,
        folders,
        site,
        ...this.#reports.take({ pipelines, connectors }),
        incarnation: this.#incarnation,
        state: this.#state,
        load: this.#load.peer,
        residentBytes: residentBytes(),
        cursor: this.assignments.cursor,
        pluginLogs: this.plugins.takeLogs(),
      };
      const orders = await this.optimizer.ask('heartbeat', heartbeat, ANSWER_TIMEOUT_MS);
      const { term, helpers, isDraining, isReplaced } = orders;
      if (isReplaced) return await this.onModuleDestroy().then(() => this.replaced.next());
      this.#reports.confirm();
      if (!this.#isHeard) logger.info('reached the optimizer');
      this.#isHeard = true;
      this.work.peers = helpers;
      if (isDraining && this.#state === 'up') this.#state = 'draining';
      if (term !== this.#term) this.pipelines.repeatReports();
      this.#term = term;
      this.assignments.follow(orders);
      // An answer without a state means that more pages of orders follow.
      if (!orders.state) void this.beat();
    } catch (error) {
      if (this.#isHeard) logger.warn({ reason: (error as Error).message }, 'lost the optimizer; pipelines go on');
      this.#isHeard = false;
    }
  }
}
