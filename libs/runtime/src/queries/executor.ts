import { setImmediate } from 'node:timers/promises';
import { NewerFormat } from '#common';
import type { Awaitable } from '#operators';
import type { TimeShares } from '../isolation/time-shares.js';
import type { Payload } from '../reading/payload.js';
import type { MemberMove, PipelineServices } from '../services.js';
import type { Departure, IsolationPolicy } from './policies/policy.js';
import type { TaskManager } from './task-manager.js';
import type { Task } from './tasks/task.js';

/** How long a pipeline computes before it yields to messages and to the thread's other pipelines. */
const TURN_MS = 20;
/** How much a commit stores in a millisecond. This converts a member's writes into time. */
const COMMITTED_BYTES_PER_MS = 50_000;
/** State up to this size is loaded at the pipeline's cost, and growth up to it is reserved only at the commit. */
const SMALL_STATE_BYTES = 256 * 1024;
/** A member reserves this multiple of the memory that it uses, so that it need not ask again in each step. */
const HEADROOM = 1.1;

/** What the executor needs from the thread that runs the pipeline. */
export interface ExecutorHooks {
  readonly shares: TimeShares;
  /** Whether the member has been paused or removed since the step began. */
  mustStop?(member: string): boolean;
  /** Is told which member is running, so that the member can be blamed if the thread dies. */
  onRun?(member: string | undefined): void;
  /** Is told of each exception in a member's work. */
  onFault?(member: string, error: Error): void;
}

/** One member's work that is under way, with its time limit and what it has used. */
interface MeteredRun {
  readonly member: Task;
  readonly limitMs: number;
  readonly startBytes: number;
  busyMs: number;
  /** Like `busyMs`, but a long gap between two looks at the clock counts little: it may be garbage collection. */
  provenMs: number;
  stop?: 'costly' | 'unwanted';
}

class Interrupted extends Error {}

/**
 * Runs the members' work, and meters it. A member that throws, takes too long or takes too much memory has its work since
 * the last commit undone, while the other members' work goes on.
 */
export class Executor {
  /** The time that members have computed since the last report, and the bytes that they have added to the commit. */
  busyMs = 0;
  pendingBytes = 0;
  #moves: MemberMove[] = [];
  #run: MeteredRun | undefined;
  #turnEndMs = 0;
  /** Where each task has thrown. Its work is redone up to there, so it stops with a state that it can resume from. */
  readonly #faults = new Map<string, { readonly position: number; readonly reason: string }>();
  readonly #unmeasuredMs = new WeakMap<Task, number>();
  readonly #reservedBytes = new WeakMap<Task, number>();

  constructor(
    private readonly taskManager: () => TaskManager,
    private readonly isBegun: (member: Task) => boolean,
    private readonly policy: IsolationPolicy,
    private readonly services: Pick<PipelineServices, 'reserve'>,
    private readonly hooks: ExecutorHooks,
  ) {}

  /** Interrupts the running member if it must stop. Queries call this every so often while they compute. */
  readonly watch = (isIndexing = false): void => {
    const run = this.#run;
    if (!run?.member.state) return;
    // Building an index is not charged unless another owner is waiting, since a move would only build it again.
    if (isIndexing && !this.hooks.shares.isContended) this.hooks.shares.lap();
    this.#lap(run);
    if (run.provenMs + this.#writingMs(run) > run.limitMs) run.stop ??= 'costly';
    if (this.hooks.mustStop?.(run.member.id)) run.stop ??= 'unwanted';
    if (run.stop) throw new Interrupted();
  };

  /** Lets the thread's other work in when that is due. A query calls this between pieces of its results. */
  readonly yieldPoint = async (): Promise<void> => {
    this.watch();
    if (performance.now() < this.#turnEndMs) return;
    await this.endTurn();
    this.hooks.onRun?.(this.#run?.member.id);
    this.hooks.shares.lap();
  };

  get isTurnOver(): boolean {
    return performance.now() >= this.#turnEndMs;
  }

  async endTurn(): Promise<void> {
    await setImmediate();
    this.#turnEndMs = performance.now() + TURN_MS;
  }

  /** Runs a task's work within its limits. `payload` holds the items that the work is on, if there are any. */
  async execute(task: Task, payload: Payload | undefined, work: () => Awaitable<void>): Promise<void> {
    const member = task.mainTask;
    if (this.#stopsAtFault(task, payload)) return;
    const departure = member.state && this.policy.requiredMove?.(member);
    if (departure) return this.handOver(member, departure);
    const isFirst = !this.isBegun(member);
    task.begin();
    const run: MeteredRun = {
      member,
      limitMs: this.policy.limitMs(member, payload),
      startBytes: member.writes.bytes,
      busyMs: 0,
      provenMs: 0,
    };
    const error = await this.#attempt(run, work);
    if (run.stop === 'costly') return this.#interrupt(run, payload);
    if (run.stop) return this.taskManager().rollBack(member);
    if (error) return this.#blame(task, error, isFirst);
    this.pendingBytes += member.writes.bytes - run.startBytes;
    if (member.memoryBytes > (this.#reservedBytes.get(member) ?? 0) + SMALL_STATE_BYTES) await this.reserve([member]);
  }

  /** Runs work that belongs to no record. If it throws, the member fails with the state of its last commit. */
  guard<Result>(task: Task, work: () => Result): Result | undefined {
    try {
      return task.mainTask.isRemoved ? undefined : work();
    } catch (error) {
      this.#blame(task, error as Error, true);
      return undefined;
    }
  }

  /** Adjusts the members' reservations to the size of their state. Members that don't fit the budget fail. */
  async reserve(members: Iterable<Task>): Promise<void> {
    const requests = new Map<Task, number>();
    for (const member of members) {
      const reserved = this.#reservedBytes.get(member) ?? 0;
      if (member.memoryBytes > reserved || 2 * member.memoryBytes < reserved)
        requests.set(member, Math.ceil(HEADROOM * member.memoryBytes));
    }
    if (requests.size === 0) return;
    const refusals = await this.services.reserve(new Map(Array.from(requests, ([{ id }, bytes]) => [id, bytes])));
    for (const [member, bytes] of requests) {
      if (refusals.has(member.id)) this.taskManager().rollBack(member, refusals.get(member.id));
      else this.#reservedBytes.set(member, bytes);
    }
  }

  /** Notes that the supervisor has already reserved the memory for a member that it has just loaded. */
  noteLoaded(member: Task): void {
    this.#reservedBytes.set(member, member.memoryBytes);
  }

  handOver(member: Task, departure: Departure): void {
    this.taskManager().handOver(member);
    this.#moves.push({ member: member.id, ...departure });
  }

  takeMoves(): MemberMove[] {
    return this.#moves.splice(0);
  }

  /** Returns the error that the work has thrown, if any. */
  async #attempt(run: MeteredRun, work: () => Awaitable<void>): Promise<Error | undefined> {
    const { member } = run;
    this.hooks.onRun?.(member.id);
    try {
      if (member.memoryBytes <= SMALL_STATE_BYTES) member.prepare();
      this.hooks.shares.lap();
      this.#run = run;
      await work();
      this.#measureIfDue(run);
      return undefined;
    } catch (error) {
      if (this.hooks.mustStop?.(member.id)) run.stop ??= 'unwanted';
      return error as Error;
    } finally {
      this.#run = undefined;
      this.hooks.onRun?.(undefined);
      this.#lap(run);
      this.busyMs += run.busyMs;
      member.saved.busyMs = (member.saved.busyMs ?? 0) + run.busyMs;
      if (member.state) this.policy.noteWork(member, { busyMs: run.busyMs, writingMs: this.#writingMs(run) });
    }
  }

  #measureIfDue(run: MeteredRun): void {
    this.#lap(run);
    const unmeasuredMs = (this.#unmeasuredMs.get(run.member) ?? 0) + run.busyMs;
    const isDue = unmeasuredMs >= this.policy.measureAfterMs;
    if (isDue) run.member.stageState();
    this.#unmeasuredMs.set(run.member, isDue ? 0 : unmeasuredMs);
  }

  #lap(run: MeteredRun): void {
    const ms = this.hooks.shares.lap();
    run.busyMs += ms;
    run.provenMs += Math.min(ms, TURN_MS);
  }

  #writingMs({ member, startBytes }: MeteredRun): number {
    return Math.max(0, member.writes.bytes - startBytes) / COMMITTED_BYTES_PER_MS;
  }

  #interrupt({ member, limitMs }: MeteredRun, payload: Payload | undefined): void {
    const departure = this.policy.noteInterruption(member, payload, limitMs);
    if (departure) this.handOver(member, departure);
    else this.taskManager().rollBack(member);
  }

  /** Undoes the work of a member that has thrown. A newer format is not its fault, and stalls the pipeline instead. */
  #blame(task: Task, error: Error, failsAtOnce: boolean): void {
    if (error instanceof NewerFormat) throw error;
    this.hooks.onFault?.(task.mainTask.id, error);
    if (!failsAtOnce) this.#faults.set(task.id, { position: task.position, reason: error.message });
    this.taskManager().rollBack(task.mainTask, failsAtOnce ? error.message : undefined);
  }

  #stopsAtFault(task: Task, payload: Payload | undefined): boolean {
    const fault = this.#faults.get(task.id);
    if (!fault || (payload ? payload.end - 1 : task.position) < fault.position) return false;
    this.#faults.delete(task.id);
    task.begin();
    task.mainTask.saved.failure = fault.reason;
    task.mainTask.save();
    this.taskManager().placeReaders(task.mainTask);
    return true;
  }
}
