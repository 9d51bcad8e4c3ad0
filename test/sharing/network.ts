import { Fenced } from '#common';
import type { Log } from '#log';
import { collect, memberOf, NO_ROUTING, routesOf, type Routing, type TopicOf } from '#planner';
import type { MemberProgress } from '#records';
import type { Assignment, Membership, SubscriptionMember } from '#runtime';
import { LocalPipelines, RandomClock } from '../pipeline/local-pipelines.js';

const RETENTION = { seconds: 3600, bytes: 1e9 };

interface Owner {
  readonly peer: string;
  readonly assignment: Assignment;
  membership: Membership;
  pipeline?: LocalPipelines;
  readonly progress: Map<string, MemberProgress>;
}

/** Carries routings out with the real pipelines and log, on peers that restart and hear of changes late. */
export class Network {
  routing: Routing = NO_ROUTING;
  readonly subscriptions = new Map<string, Omit<SubscriptionMember, 'reads' | 'remainder'>>();
  readonly stream: string;
  /** Whether members have been isolated, and have returned. */
  readonly events = new Set<string>();
  readonly #owners: Owner[];
  readonly #memberships = new Map<string, Membership>();
  readonly #topicOf: TopicOf;
  #horizon = 0;

  constructor(
    private readonly log: Log,
    private readonly name: string,
    peers: readonly string[],
    private readonly partitions: number,
    private readonly random: (below: number) => number,
  ) {
    this.stream = `stream.${name}`;
    this.#topicOf = (_, { id }) => `flow.${name}.${id}`;
    this.#owners = peers.flatMap((peer) =>
      (partitions > 1 ? [0, 1, null] : [0]).map((partition) => {
        const exchange = partitions > 1 ? `exchange.${name}.${peer}` : null;
        const id = `checkpoint.${name}.${peer}.${partition}`;
        const assignment = {
          id,
          generation: 1,
          source: this.stream,
          partitions,
          partition,
          exchange,
          isFallback: false,
        };
        return { peer, assignment, membership: { members: [], horizon: 0 }, progress: new Map() };
      }),
    );
  }

  async create() {
    const topics = [this.stream, ...this.#owners.flatMap(({ assignment }) => assignment.exchange ?? [])];
    await Promise.all([
      ...topics.map((topic) => this.#ensure(topic, this.partitions)),
      ...this.#owners.map(({ assignment }) => this.log.ensureTopic(assignment.id, { kind: 'checkpoint' })),
    ]);
  }

  async addResults(subscription: Pick<SubscriptionMember, 'id' | 'query' | 'starts'>) {
    const output = `results.${this.name}.${subscription.id}`;
    this.subscriptions.set(subscription.id, { ...subscription, kind: 'subscription', serial: ++this.#horizon, output });
    await this.#ensure(output, 1);
  }

  /** Installs a routing. It passes through JSON, as in the metastore, and its dropped topics are deleted at once. */
  async apply(routing: Routing) {
    const stored = <Value>(values: ReadonlyMap<string, Value>) =>
      new Map<string, Value>(JSON.parse(JSON.stringify([...values])));
    const [before, after] = [this.routing, routing].map(({ flows }) =>
      [...flows.values()].flatMap((flow) => flow.segments.map((segment) => this.#topicOf(flow, segment))),
    );
    await Promise.all([
      ...after.filter((topic) => !before.includes(topic)).map((topic) => this.#ensure(topic, this.partitions)),
      ...before.filter((topic) => !after.includes(topic)).map((topic) => this.log.deleteTopic(topic)),
    ]);
    this.routing = { flows: stored(routing.flows), routeEnds: stored(routing.routeEnds) };
    this.#horizon++;
    for (const { peer } of this.#owners) this.#memberships.set(peer, this.#membershipOf(peer));
  }

  /** Drops what all readers have passed, and returns whether there was any. */
  async collect() {
    const collected = collect(this.routing, this.partitions, (id, partition) => {
      const owner = this.#owners.find(
        ({ assignment, progress }) => assignment.partition === partition && progress.has(id),
      );
      const member = this.#memberships.get(owner?.peer ?? '')?.members.find((other) => other.id === id);
      const progress = owner?.progress.get(id);
      return member && progress && (progress.isEnded ? Infinity : member.starts[partition] + progress.seen);
    });
    if (collected === this.routing) return false;
    await this.apply(collected);
    return true;
  }

  async act() {
    const owner = this.#owners[this.random(this.#owners.length)];
    if (this.random(10) === 0) owner.pipeline = undefined;
    await this.#step(owner, this.random(3) > 0, true);
  }

  /** Runs until every peer has done all that it can. */
  async settle() {
    for (let isBusy = true; isBusy;) {
      isBusy = (await Promise.all(this.#owners.map((owner) => this.#step(owner, true)))).includes(true);
    }
  }

  async #step(owner: Owner, hears: boolean, isPartial = false) {
    const current = this.#memberships.get(owner.peer) ?? owner.membership;
    if (hears) owner.membership = current;
    try {
      const shares = new RandomClock(this.random);
      const pipeline = (owner.pipeline ??= await LocalPipelines.open(this.log, owner.assignment, { shares }));
      const hasWorked = await (isPartial
        ? pipeline.stepRandomly(owner.membership, this.random)
        : pipeline.step(owner.membership));
      for (const [id, progress] of pipeline.progress) owner.progress.set(id, progress);
      for (const event of pipeline.events) this.events.add(event);
      return hasWorked;
    } catch (error) {
      // Only a peer that is behind may trip over a deleted topic.
      if (owner.membership === current || error instanceof Fenced) throw error;
      owner.pipeline = undefined;
      return true;
    }
  }

  #membershipOf(peer: string): Membership {
    const flows = [...this.routing.flows.values()].filter((flow) => flow.peer === peer);
    const routeEnds = [...this.routing.routeEnds.values()].filter((own) => own.peer === peer);
    const members = [
      ...routeEnds.map(({ id, reads, remainder }) => ({ ...this.subscriptions.get(id)!, reads, remainder })),
      ...flows.flatMap((flow) => flow.segments.map((segment) => memberOf(flow, segment, this.#topicOf))),
    ];
    return { members, routes: routesOf([...flows, ...routeEnds], this.routing, this.#topicOf), horizon: this.#horizon };
  }

  #ensure(topic: string, partitions: number) {
    return this.log.ensureTopic(topic, { kind: 'records', partitions, retention: RETENTION });
  }
}
