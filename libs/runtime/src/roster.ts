import { NO_DATASETS, type StateEntries } from '#operators';
import type { Assignment, Member, Membership, Wiring } from './assignment.js';
import type { Cargo } from './cargo.js';
import type { Cursors } from './cursors.js';
import { AT_SOURCE, inputAt } from './inputs.js';
import type { HostFor } from './pipeline.js';
import { Forwarder } from './tasks/forwarder.js';
import { Inlet, inletsOf } from './tasks/inlet.js';
import { Querier } from './tasks/querier.js';
import { QueryState } from './tasks/query-state.js';
import { Sifter } from './tasks/sifter.js';
import { Subscriber } from './tasks/subscriber.js';
import type { SavedTask, Task, TaskContext } from './tasks/task.js';

function groupByTask(entries: Map<string, unknown>): Map<string, StateEntries> {
  const states = new Map<string, StateEntries>();
  for (const [path, value] of entries) {
    const id = path.slice(0, path.indexOf('/'));
    states.set(id, (states.get(id) ?? new Map<string, unknown>()).set(path.slice(id.length + 1), value));
  }
  return states;
}

/** A pipeline's tasks: one for each member, each at the input that its wiring gives for its position. */
export class Roster {
  /** Those whose progress has not been reported. */
  readonly changed = new Set<Task>();
  /** The subscribers that read several streams. */
  readonly joiners = new Set<Subscriber>();
  membership: Membership | undefined;
  readonly #tasks = new Map<string, Task>();
  readonly #context: TaskContext;
  #horizon: number;

  constructor(
    private readonly assignment: Assignment,
    private readonly cursors: Cursors,
    context: Omit<TaskContext, 'candidates'>,
    private readonly hostFor?: HostFor,
  ) {
    this.#context = { ...context, candidates: (task, cargo) => this.#candidates(task, cargo) };
    this.#horizon = context.checkpoint.take('horizon') ?? 0;
  }

  follow(membership: Membership): void {
    // Following a list from an optimizer that has lost the lead would drop the members that it never knew.
    if (membership.horizon < this.#horizon) throw new Error('the list of subscriptions is older than the checkpoint');
    this.membership = membership;
    const { checkpoint, partition } = this.#context;
    const saved = checkpoint.takeAll<SavedTask>('task');
    const states = groupByTask(checkpoint.takeAll('state'));
    const stateOf = (id: string, member?: Member): QueryState =>
      new QueryState(
        id,
        states.get(id) ?? new Map<string, unknown>(),
        checkpoint,
        partition,
        member ? [member, ...inletsOf(member)].map(({ starts }) => starts[partition]) : [],
        this.hostFor?.(member?.prefer),
        () => this.membership?.datasets ?? NO_DATASETS,
      );
    const ids = new Set(membership.members.flatMap((member) => [member, ...inletsOf(member)]).map(({ id }) => id));
    for (const id of [...saved.keys()].filter((other) => !ids.has(other))) {
      checkpoint.set(`task/${id}`, undefined);
      stateOf(id).clear();
    }
    for (const task of this.#tasks.values()) if (!ids.has(task.id)) this.#remove(task);
    for (const member of membership.members) {
      if (!this.#tasks.has(member.id)) this.#add(member, saved, stateOf(member.id, member), membership.horizon);
    }
    for (const task of this.#tasks.values()) {
      this.#halt(task, membership);
      task.stopAtFault('last commit');
      this.place(task);
    }
    this.cursors.prune();
  }

  place(task: Task): void {
    const { position } = task.saved;
    const input =
      task.isActive && !task.isHeld
        ? inputAt(position, this.#context.partition, this.#wiringOf(task), this.sourceOf(task), this.membership?.routes)
        : undefined;
    this.cursors.place(task, input);
  }

  /** The topic of the stream that it reads, itself or through flows. */
  sourceOf(task: Task): string {
    return task instanceof Inlet ? task.member.source : this.assignment.source;
  }

  #halt(task: Task, { halts, horizon }: Membership): void {
    const token = halts?.[task.id];
    task.obey(token);
    if (token === undefined) return;
    // This also makes sure of a commit before the report, and an owner that is fenced can't commit.
    this.#context.checkpoint.set('horizon', (this.#horizon = horizon));
    this.changed.add(task);
  }

  #wiringOf({ id }: Task): Wiring {
    return this.membership?.routes?.wirings[id] ?? AT_SOURCE;
  }

  #candidates(task: Task, cargo: Cargo): Int32Array | undefined {
    const wider = this.#tasks.get(this.#wiringOf(task).within ?? '');
    return wider instanceof Sifter && wider.saved.cursor === task.saved.cursor ? wider.select(cargo) : undefined;
  }

  #add(member: Member, known: ReadonlyMap<string, SavedTask>, state: QueryState, horizon: number): void {
    const savedOf = ({ id, starts }: Member): SavedTask =>
      this.cursors.bringUpToDate(
        known.get(id) ?? { position: starts[this.#context.partition], emitted: 0, expired: 0 },
      );
    const task = this.#create(member, savedOf(member), state);
    if (!known.has(member.id) && horizon > this.#horizon)
      this.#context.checkpoint.set('horizon', (this.#horizon = horizon));
    this.#tasks.set(member.id, task);
    this.changed.add(task);
    if (!(task instanceof Subscriber)) return;
    task.readers.push(...inletsOf(member).map((inlet) => new Inlet(inlet, savedOf(inlet), this.#context, task)));
    for (const reader of task.readers) this.#tasks.set(reader.id, reader);
    if (task.readers.length > 1) this.joiners.add(task);
  }

  #create(member: Member, saved: SavedTask, state: QueryState): Task {
    const context = this.#context;
    switch (member.kind) {
      case 'subscription':
        return new Subscriber(member, saved, context, state, this.assignment.isFallback);
      case 'forward':
        return new Forwarder(member, saved, context);
      case 'sieve':
        return new Sifter(member, saved, context);
      case 'query':
        return new Querier(member, saved, context, state);
    }
  }

  #remove(task: Task): void {
    this.cursors.place(task, undefined);
    task.forget();
    this.#tasks.delete(task.id);
    this.changed.delete(task);
    if (task instanceof Subscriber) this.joiners.delete(task);
  }
}
