import type { Log } from '#log';
import { ProgressTable } from '#records';
import { MemoryBudget, Pipeline, SHARED, Supervisor, TimeShares, type Assignment, type Membership } from '#runtime';

type Settings = Partial<Parameters<typeof Pipeline.open>[1]> & { budget?: MemoryBudget };

/** No work takes any time, so nothing is isolated because the machine is busy. */
export class StoppedClock extends TimeShares {
  override lap() {
    return 0;
  }
}

/** Work takes a random time, by which members are isolated, cut off within records and sent back. */
export class RandomClock extends TimeShares {
  #ms = 0;
  override readonly nowMs = () => (this.#ms += this.random(4) === 0 ? 1e6 : 0);

  constructor(private readonly random: (below: number) => number) {
    super();
  }

  override lap() {
    return this.random(60) === 0 ? 200 : 0;
  }

  override isExhausted() {
    return this.random(20) === 0;
  }
}

/** A partition's supervisor with its shared and isolated pipelines, in this thread, and a step at a time. */
export class LocalPipelines {
  itemsRead = 0;
  readonly #reports = new ProgressTable();
  /** What has happened so far. */
  readonly events = new Set<'isolated' | 'returned'>();
  readonly pipelines = new Map<
    string,
    { pipeline: Pipeline<unknown>; orders?: Parameters<Pipeline<unknown>['step']>[0] }
  >();
  supervisor!: Supervisor;
  #followed: Membership | undefined;

  private constructor(
    private readonly assignment: Assignment,
    private readonly settings: Settings,
  ) {}

  /** Each member's progress, as it was last reported. */
  get progress() {
    return new Map([...this.#reports.reported.keys()].map((id) => [id, this.#reports.get(id)!]));
  }

  static async open(log: Log, assignment: Assignment, settings: Settings = {}) {
    const local = new LocalPipelines(assignment, { shares: new StoppedClock(), ...settings });
    local.supervisor = await Supervisor.open(log, assignment, settings.budget ?? new MemoryBudget(Infinity), {
      onReport: (_, { progress, marks, detached, itemsRead }) => {
        local.itemsRead += itemsRead;
        local.#reports.add(progress, marks, detached);
      },
      onMoves: () => {
        const { memberships } = local.supervisor;
        const { members, moves = {} } = memberships.get(SHARED)!;
        if (memberships.size > 1) local.events.add('isolated');
        if (members.some(({ id }) => moves[id] > 0)) local.events.add('returned');
      },
    });
    return local;
  }

  /** Makes a step of each pipeline that `takesStep` accepts. Returns whether any did anything. */
  async step(membership: Membership, takesStep: (key: string) => boolean = () => true) {
    if (membership !== this.#followed) this.supervisor.follow(membership);
    this.#followed = membership;
    let hasWorked = false;
    for (const key of this.pipelines.keys()) if (!this.supervisor.memberships.has(key)) this.end(key);
    for (const [key, own] of this.supervisor.memberships) {
      if (!takesStep(key)) continue;
      const run = this.pipelines.get(key) ?? { pipeline: await this.#open(key) };
      this.pipelines.set(key, run);
      if (run.orders?.membership !== own) run.orders = { membership: own, connectors: [] };
      if (await run.pipeline.step(run.orders)) hasWorked = true;
    }
    return hasWorked;
  }

  /** Drops a pipeline as if its thread had ended. The next step starts it again. */
  end(key: string) {
    this.pipelines.get(key)?.pipeline.close();
    this.pipelines.delete(key);
  }

  /** Some pipelines take a step, and now and then one has lost its thread before. */
  stepRandomly(membership: Membership, random: (below: number) => number) {
    for (const key of this.pipelines.keys()) if (random(15) === 0) this.end(key);
    return this.step(membership, () => random(4) > 0);
  }

  #open(key: string) {
    return Pipeline.open(this.supervisor.servicesFor(key), {
      assignment: this.assignment,
      isIsolated: key !== SHARED,
      shares: this.settings.shares!,
      openConnector: () => {
        throw new Error('it has no connectors');
      },
      ...this.settings,
    });
  }
}
