import { Injectable } from '@nestjs/common';
import { Subject } from 'rxjs';
import { Log } from '#log';
import { AssignmentsService, type DesiredPipeline } from './assignments.service.js';
import { DatasetsService } from './datasets.service.js';
import { PeerSettings } from './peer-settings.js';
import { PipelineRunner } from './pipeline-runner.js';
import { Runners } from './runner.js';
import { WorkService } from './work.service.js';

/** Makes the running pipelines those that the optimizer assigns. They go on by themselves while it is away. */
@Injectable()
export class PipelinesService {
  /** Fires when a pipeline has something to report. */
  readonly news = new Subject<void>();
  readonly #runners = new Runners<PipelineRunner>();
  #desired: readonly DesiredPipeline[] = [];
  /** The entries that their runners have got. */
  readonly #followed = new WeakSet<DesiredPipeline>();

  constructor(
    private readonly log: Log,
    private readonly work: WorkService,
    private readonly datasets: DatasetsService,
    private readonly settings: PeerSettings,
    assignments: AssignmentsService,
  ) {
    assignments.desired.subscribe(({ pipelines }) => this.#follow(pipelines));
    datasets.loaded.subscribe(() => this.#start());
  }

  get runners(): PipelineRunner[] {
    return this.#runners.all;
  }

  close(): Promise<void> {
    return this.#runners.close();
  }

  #follow(pipelines: readonly DesiredPipeline[]): void {
    if (this.#runners.isClosed) return;
    this.#desired = pipelines;
    this.#runners.keep(pipelines.map(({ assignment }) => assignment));
    this.datasets.follow(pipelines.flatMap(({ datasets }) => datasets));
    this.#start();
  }

  /** A pipeline that waits for a catalogue or region goes on as it was meanwhile. */
  #start(): void {
    for (const desired of this.#desired.filter((own) => !this.#followed.has(own))) {
      const { assignment, members, routes, halts, horizon, owner, datasets: sources } = desired;
      const datasets = this.datasets.get(sources);
      if (!datasets) continue;
      this.#followed.add(desired);
      const membership = { members, routes, halts, horizon, datasets, sources };
      const running = this.#runners.get(assignment.id);
      if (running) running.follow(membership);
      else
        this.#runners.start(
          new PipelineRunner(
            this.log,
            assignment,
            membership,
            (prefer) => this.work.hostFor(prefer, owner),
            this.settings.logger,
            () => this.news.next(),
          ),
        );
    }
  }
}
