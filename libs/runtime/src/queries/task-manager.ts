import { NO_DATASETS } from '#operators';
import type { PluginHost } from '#plan';
import type { Assignment, Member, Membership, Wiring } from '../assignment.js';
import { unpackEntry } from '../checkpoint/entries.js';
import { initialTask, memberOfKey, statePrefix, taskKey, type SavedTask } from '../checkpoint/saved-task.js';
import type { Payload } from '../reading/payload.js';
import type { PipelineServices } from '../services.js';
import type { Cursors } from './cursors.js';
import { READS_STREAM, inputAt } from './inputs.js';
import type { IsolationPolicy } from './policies/policy.js';
import { ForwardTask } from './tasks/forward-task.js';
import { QueryState } from './tasks/query-state.js';
import { QueryTask } from './tasks/query-task.js';
import { SideInputTask, sideInputsOf } from './tasks/side-input-task.js';
import { SieveTask } from './tasks/sieve-task.js';
import { SubscriptionTask } from './tasks/subscription-task.js';
import type { Task, TaskContext } from './tasks/task.js';

/** What the task manager passes on to its tasks, or uses to create them. */
interface TaskManagerContext extends Omit<TaskContext, 'candidates'> {
  readonly services: Pick<PipelineServices, 'loadMembers'>;
  readonly policy: IsolationPolicy;
  readonly hostFor?: (member: Member) => PluginHost;
}

/** Keeps a task for each member of a pipeline, and places each on the input that its wiring gives for its position. */
export class TaskManager {
  /** The main tasks, by member id. */
  readonly tasks = new Map<string, Task>();
  /** The subscriptions that read several streams. */
  readonly joinTasks = new Set<SubscriptionTask>();
  /** The subscriptions, by their results topics. */
  readonly writers = new Map<string, SubscriptionTask>();
  membership: Membership = { members: [], horizon: 0 };
  /** The members that were handed over, each with its count of moves until then. A stale list may still have them. */
  readonly #departed = new Map<string, number>();
  /** False while a member whose work was undone has yet to be loaded again. */
  isComplete = true;
  readonly #taskContext: TaskContext;

  constructor(
    private readonly assignment: Assignment,
    private readonly cursors: Cursors,
    /** The members whose progress has to be reported. */
    readonly changed: Set<Task>,
    private readonly context: TaskManagerContext,
  ) {
    this.#taskContext = { ...context, candidates: (task, payload) => this.#candidates(task, payload) };
  }

  /** Adopts a new list of members, and returns the tasks that it has added. */
  async follow(membership: Membership): Promise<Task[]> {
    const before = this.membership;
    const ids = new Set(membership.members.map(({ id }) => id));
    this.membership = membership;
    this.isComplete = true;
    for (const [id, moves] of this.#departed) if (!ids.has(id) || this.movesOf(id) > moves) this.#departed.delete(id);
    for (const task of this.tasks.values()) if (!ids.has(task.id)) this.#remove(task);
    const added = await this.#load(
      membership.members.filter(({ id }) => !this.tasks.has(id) && !this.#departed.has(id)),
    );
    const isRewired = membership.routes !== before.routes;
    const halted = Object.keys({ ...before.halts, ...membership.halts }).flatMap((id) => this.tasks.get(id) ?? []);
    for (const task of isRewired ? [...this.tasks.values()] : new Set([...added, ...halted])) {
      const hasFailed = task.saved.failure !== undefined;
      task.setHalt(membership.halts?.[task.id]);
      // A failed member was loaded without its state, so it must be loaded again before it can resume.
      if (hasFailed && task.saved.failure === undefined) this.rollBack(task);
      else this.placeReaders(task);
    }
    for (const task of halted) if (!task.isRemoved) this.changed.add(task);
    return added;
  }

  movesOf(member: string): number {
    return this.membership.moves?.[member] ?? 0;
  }

  place(task: Task): void {
    const { partition } = this.context;
    const { routes } = this.membership;
    const isReading = task.isActive && !task.isHeld;
    const input = isReading
      ? inputAt(task.position, partition, this.#wiringOf(task), this.streamTopicOf(task), routes)
      : undefined;
    this.cursors.place(task, input);
  }

  placeReaders({ readers }: Task): void {
    for (const reader of readers) this.place(reader);
  }

  /** The topic of the stream that a task reads, directly or through flows. */
  streamTopicOf(task: Task): string {
    return task instanceof SideInputTask ? task.member.source : this.assignment.source;
  }

  /**
   * Undoes what a member has done since the last commit, and drops its task. The positions that this saves agree with
   * the member's stored state. The member is loaded again after the next commit, unless it is handed over.
   */
  rollBack(task: Task, failure?: string): void {
    const before = this.context.begun.get(task);
    this.#remove(task);
    task.readers.forEach((reader, scan) => {
      const saved: SavedTask = { ...(before?.[scan] ?? reader.saved), cursor: undefined, busyMs: reader.saved.busyMs };
      this.context.entries.set(taskKey(reader.id), scan === 0 && failure !== undefined ? { ...saved, failure } : saved);
    });
    this.isComplete = false;
  }

  /** Drops a member that another pipeline takes over after the next commit. Work that is not flushed yet is undone. */
  handOver(task: Task): void {
    this.rollBack(task);
    this.#departed.set(task.id, this.movesOf(task.id));
  }

  #wiringOf({ id }: Task): Wiring {
    return this.membership.routes?.wirings[id] ?? READS_STREAM;
  }

  #candidates(task: Task, payload: Payload): Int32Array | undefined {
    const wider = this.tasks.get(this.#wiringOf(task).within ?? '');
    return wider instanceof SieveTask && wider.cursor === task.cursor ? wider.select(payload) : undefined;
  }

  async #load(members: readonly Member[]): Promise<Task[]> {
    if (members.length === 0) return [];
    const entries = new Map(members.map(({ id }) => [id, new Map<string, Buffer>()]));
    await this.context.services.loadMembers([...entries.keys()], {
      add: (page) => page.forEach(([key, bytes]) => entries.get(memberOfKey(key) ?? '')?.set(key, bytes)),
    });
    return members.map((member) => this.#add(member, entries.get(member.id) as Map<string, Buffer>));
  }

  #add(member: Member, entries: ReadonlyMap<string, Buffer>): Task {
    const savedOf = (own: Member): SavedTask =>
      unpackEntry(entries.get(taskKey(own.id))) ?? initialTask(own, this.context.partition);
    const task = this.#create(member, savedOf(member), entries);
    this.tasks.set(member.id, task);
    this.changed.add(task);
    if (task.state) this.context.policy.count(task, 1);
    if (!(task instanceof SubscriptionTask)) return task;
    task.readers.push(
      ...sideInputsOf(member).map((side) => new SideInputTask(side, savedOf(side), this.#taskContext, task)),
    );
    task.chooseQuery();
    this.writers.set(member.output, task);
    if (task.readers.length > 1) this.joinTasks.add(task);
    return task;
  }

  #create(member: Member, saved: SavedTask, entries: ReadonlyMap<string, Buffer>): Task {
    const context = this.#taskContext;
    switch (member.kind) {
      case 'subscription':
        return new SubscriptionTask(member, saved, context, this.#stateOf(member, entries), this.assignment.isFallback);
      case 'forward':
        return new ForwardTask(member, saved, context);
      case 'sieve':
        return new SieveTask(member, saved, context);
      case 'query':
        return new QueryTask(member, saved, context, this.#stateOf(member, entries));
    }
  }

  #stateOf(member: Member, entries: ReadonlyMap<string, Buffer>): QueryState {
    const { partition, hostFor, watch } = this.context;
    const prefix = statePrefix(member.id);
    const own = [...entries].filter(([key]) => key.startsWith(prefix));
    return new QueryState(new Map(own.map(([key, bytes]) => [key.slice(prefix.length), bytes])), {
      partition,
      starts: [member, ...sideInputsOf(member)].map(({ starts }) => starts[partition]),
      host: hostFor?.(member),
      datasets: () => this.membership.datasets ?? NO_DATASETS,
      watch,
    });
  }

  #remove(task: Task): void {
    task.isRemoved = true;
    for (const reader of task.readers) this.cursors.place(reader, undefined);
    this.tasks.delete(task.id);
    this.changed.delete(task);
    this.context.begun.delete(task);
    if (task.state) this.context.policy.count(task, -1);
    if (!(task instanceof SubscriptionTask)) return;
    this.joinTasks.delete(task);
    if (this.writers.get(task.member.output) === task) this.writers.delete(task.member.output);
  }
}
