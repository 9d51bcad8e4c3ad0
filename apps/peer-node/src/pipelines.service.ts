import { Injectable } from '@nestjs/common';
import { Subject } from 'rxjs';
import { OptimizerClient, type Orders } from '#control';
import { Log } from '#log';
import type { Member } from '#pipeline';
import { DatasetsService } from './datasets.service.js';
import { PeerSettings } from './peer-settings.js';
import { PipelineRunner } from './pipeline-runner.js';
import { PluginsService } from './plugins.service.js';
import { WorkService } from './work.service.js';

const MEMBERS_PER_REQUEST = 200;

type Assignments = NonNullable<Orders['assignments']>;

/** Makes the running pipelines those that the optimizer assigns. They go on by themselves while it is away. */
@Injectable()
export class PipelinesService {
  /** Fires when a pipeline has something to report. */
  readonly news = new Subject<void>();
  readonly #runners = new Map<string, PipelineRunner>();
  readonly #stopping = new Set<Promise<void>>();
  #members = new Map<string, Member | null>();
  /** The pipelines that wait for a catalogue or region. Those that run go on as they were meanwhile. */
  #waiting: { assignments: Assignments; horizon: number } | undefined;
  #isClosed = false;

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
    return [...this.#runners.values()];
  }

  async follow(assignments: Assignments, horizon: number): Promise<void> {
    this.#waiting = undefined;
    await this.#fetchMembers([...new Set(assignments.flatMap(({ members }) => members))]);
    await this.plugins.follow([...new Set(assignments.flatMap(({ plugins }) => plugins))]);
    if (this.#isClosed) return;
    const generations = new Map(assignments.map(({ id, generation }) => [id, generation]));
    for (const runner of this.runners)
      if (generations.get(runner.assignment.id) !== runner.assignment.generation) this.#stop(runner);
    this.datasets.follow(assignments.flatMap(({ datasets }) => datasets));
    this.#start(assignments, horizon);
  }

  #start(assignments: Assignments, horizon: number): void {
    this.#waiting = { assignments: assignments.filter(({ datasets }) => !this.datasets.get(datasets)), horizon };
    for (const { members, routes, halts, datasets: sources, ...assignment } of assignments) {
      const datasets = this.datasets.get(sources);
      if (!datasets || this.#isClosed) continue;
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
        this.#runners.set(
          assignment.id,
          new PipelineRunner(
            this.log,
            assignment,
            membership,
            (prefer) => this.work.hostFor(prefer),
            this.settings.logger,
            () => this.news.next(),
          ),
        );
    }
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    for (const runner of this.runners) this.#stop(runner);
    await Promise.all(this.#stopping);
  }

  #stop(runner: PipelineRunner): void {
    runner.stop();
    this.#runners.delete(runner.assignment.id);
    this.#stopping.add(runner.finished);
    void runner.finished.then(() => this.#stopping.delete(runner.finished));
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
