import { Injectable } from '@nestjs/common';
import { Subject } from 'rxjs';
import { OptimizerClient, type Orders } from '#control';
import { Log } from '#log';
import type { Member } from '#runtime';
import { DatasetsService } from './datasets.service.js';
import { PeerSettings } from './peer-settings.js';
import { PipelineRunner } from './pipeline-runner.js';
import { PluginsService } from './plugins.service.js';
import { Runners } from './runner.js';
import { WorkService } from './work.service.js';

const MEMBERS_PER_REQUEST = 200;

type Assignments = NonNullable<Orders['assignments']>;

/** Makes the running pipelines those that the optimizer assigns. They go on by themselves while it is away. */
@Injectable()
export class PipelinesService {
  /** Fires when a pipeline has something to report. */
  readonly news = new Subject<void>();
  readonly #runners = new Runners<PipelineRunner>();
  #members = new Map<string, Member | null>();
  /** The pipelines that wait for a catalogue or region. Those that run go on as they were meanwhile. */
  #waiting: { assignments: Assignments; horizon: number } | undefined;

  constructor(
    private readonly log: Log,
    private readonly optimizer: OptimizerClient,
    private readonly plugins: PluginsService,
    private readonly work: WorkService,
    private readonly datasets: DatasetsService,
    private readonly settings: PeerSettings,
  ) {
    datasets.loaded.subscribe(() => this.#waiting && this.#start(this.#waiting.assignments, this.#waiting.horizon));
  }

  get runners(): PipelineRunner[] {
    return this.#runners.all;
  }

  async follow(assignments: Assignments, horizon: number): Promise<void> {
    this.#waiting = undefined;
    await this.#fetchMembers([...new Set(assignments.flatMap(({ members }) => members))]);
    await this.plugins.follow([...new Set(assignments.flatMap(({ plugins }) => plugins))]);
    if (this.#runners.isClosed) return;
    this.#runners.keep(assignments);
    this.datasets.follow(assignments.flatMap(({ datasets }) => datasets));
    this.#start(assignments, horizon);
  }

  #start(assignments: Assignments, horizon: number): void {
    this.#waiting = { assignments: assignments.filter(({ datasets }) => !this.datasets.get(datasets)), horizon };
    for (const { members, routes, halts, owner, datasets: sources, ...assignment } of assignments) {
      const datasets = this.datasets.get(sources);
      if (!datasets) continue;
      const membership = {
        members: members.flatMap((id) => this.#members.get(id) ?? []),
        routes,
        halts,
        horizon,
        datasets,
        sources,
      };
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

  close(): Promise<void> {
    return this.#runners.close();
  }

  async #fetchMembers(ids: readonly string[]): Promise<void> {
    for (let missing = ids.filter((id) => !this.#members.has(id)); missing.length > 0;) {
      const found = await this.optimizer.ask('members', { ids: missing.slice(0, MEMBERS_PER_REQUEST) });
      found.forEach((member, index) => this.#members.set(missing[index], member));
      missing = missing.slice(found.length);
    }
    this.#members = new Map(ids.map((id) => [id, this.#members.get(id) ?? null]));
  }
}
