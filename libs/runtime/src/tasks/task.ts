import type { Awaitable, Problem } from '#operators';
import { NewerFormat, type FieldsRead, type Query } from '#plan';
import { decodeFlowEnd, type FlowEnd, type Progress } from '#records';
import type { Member } from '../assignment.js';
import type { Cargo } from '../cargo.js';
import type { Checkpoint } from '../checkpoint.js';
import type { FaultPlace, Faults } from '../faults.js';
import type { StreamPaths } from '../stream-paths.js';

/** A member's entry in a checkpoint. */
export interface SavedTask {
  /** It is at the position of this shared cursor; without one, at `position`. */
  cursor?: number;
  position: number;
  emitted: number;
  /** Items that retention removed before it read them. */
  expired: number;
  /** When it last read an item, and wrote a result. Its cursor keeps the first up to date in the checkpoint. */
  readMs?: number;
  emittedMs?: number;
  isOnFallback?: boolean;
  /** Where a subscription changed between its query and its fallback. */
  switches?: string[];
  /** Those of the part of a subscription's query that runs on another peer. */
  upstreamProblems?: readonly Problem[];
  /** How many of the stream's paths a flow has passed on. */
  sentPaths?: number;
  /** Of a subscription's several streams, those that have ended, and the items that retention took from the further ones. */
  endedStreams?: number[];
  expiredOnSides?: number;
  /** Why it has stopped at `position`. It keeps its state and its output stays open, so that it can go on. */
  failure?: string;
  /** Set if it goes on with the results of a query that it has replaced. A restored catalogue that lacks it finds it by this. */
  successor?: { readonly results: string; readonly serial: number };
  /** Set once its output is closed. */
  last?: Progress;
}

export interface TaskContext {
  readonly checkpoint: Checkpoint;
  readonly partition: number;
  readonly faults: Faults;
  /** Sends one of a member's records on. A count of 0 closes its output. */
  send(member: Member, first: number, count: number, bytes: Buffer): void;
  /** Those that a stream has had; by default, the pipeline's own. */
  paths(topic?: string): StreamPaths['seen'];
  /** The rows that a member has to look at, if a sieve beside it has narrowed them down. */
  candidates(task: Task, cargo: Cargo): Int32Array | undefined;
}

/** One member's work on one partition. An exception in it stops this member alone, but a newer format stalls its pipeline. */
export abstract class Task<Own extends Member = Member> {
  /** It reads nothing until the other streams of its join have caught up. */
  isHeld = false;
  /** When it last got an item, or was made. */
  heardMs = performance.now();
  /** The token under which it has been ordered to stand still. */
  protected halt: string | undefined;

  constructor(
    readonly member: Own,
    readonly saved: SavedTask,
    protected readonly context: TaskContext,
  ) {
    const own: Member = member;
    if (own.kind === 'subscription' && own.succession) saved.successor = { results: own.output, serial: own.serial };
    // One that has never joined a cursor needs an entry too, or a restore would take it for removed.
    if (saved.cursor === undefined && !saved.last) this.save();
  }

  get id(): string {
    return this.member.id;
  }

  /** It has work to do, and need not wait. */
  get isActive(): boolean {
    return !this.saved.last && this.saved.failure === undefined && this.halt === undefined;
  }

  /** The task whose state and progress this one's work changes. */
  get owner(): Task {
    return this;
  }

  get seen(): number {
    return this.saved.position - this.member.starts[this.context.partition] - this.saved.expired;
  }

  /** What it reads of published items. */
  abstract needs(): readonly FieldsRead[];

  /** The query by which an index may pick its rows. */
  get filter(): Query | undefined {
    return undefined;
  }

  /** Also those in which the index finds nothing for it. */
  get needsEveryRecord(): boolean {
    return true;
  }

  /** Stands still under this token; without one, goes on. A halt ends a failure, so that the task tries again after it. */
  obey(halt: string | undefined): void {
    if (halt === this.halt) return;
    this.halt = halt;
    if (halt === undefined || this.saved.failure === undefined) return;
    this.saved.failure = undefined;
    this.save();
  }

  /** Stops it if it has thrown here in a step that is now being done again. Returns whether it has. */
  stopAtFault(place: FaultPlace): boolean {
    const failure = this.context.faults.reach(this.id, place);
    if (failure === undefined) return false;
    this.owner.saved.failure = failure;
    this.owner.save();
    return true;
  }

  /** Fails it if its query uses a name that several of its stream's fields share. */
  async checkNames(): Promise<void> {
    if (this.isActive) await this.attempt(() => this.requireUnambiguous());
  }

  /** Throws for such a name. */
  protected requireUnambiguous(): void {}

  /** `rows` may leave out those that its filter would drop. */
  async push(cargo: Cargo, rows?: Int32Array): Promise<void> {
    if (this.isActive) await this.attempt(() => this.take(cargo, rows));
    if (cargo.length > 0) this.heardMs = performance.now();
  }

  /** Moves it past a record, after it has had that or been spared it. */
  pass({ record }: Cargo, nowMs: number): void {
    if (!this.isActive) return;
    this.saved.position = record.first + record.count;
    this.saved.readMs = nowMs;
  }

  async end(closing: Buffer): Promise<void> {
    if (this.isActive) await this.attempt(() => this.finish(decodeFlowEnd(closing)));
  }

  skipTo(position: number): void {
    this.saved.expired += position - this.saved.position;
    this.saved.position = position;
    this.save();
  }

  save(): void {
    this.context.checkpoint.set(`task/${this.id}`, this.saved);
  }

  /** Call before each commit that follows a push. */
  saveState(): void {}

  forget(): void {
    this.context.checkpoint.set(`task/${this.id}`, undefined);
  }

  progress(): Progress {
    const { emitted, expired, readMs, emittedMs, failure, last } = this.saved;
    if (last) return last;
    const halt = this.halt === undefined ? undefined : { token: this.halt, positions: [this.saved.position] };
    return { seen: this.seen, expired, emitted, rejected: expired, warnings: [], readMs, emittedMs, failure, halt };
  }

  protected abstract take(cargo: Cargo, rows?: Int32Array): Awaitable<void>;

  /** Closes the output. */
  protected abstract finish(end: FlowEnd): Awaitable<void>;

  protected markClosed(failure: string | undefined): Progress {
    const last = { ...this.progress(), isEnded: true, failure };
    Object.assign(this.saved, { last, cursor: undefined });
    this.save();
    return last;
  }

  protected guarded<Result>(work: () => Result): Result | undefined {
    try {
      if (!this.saved.last) return work();
    } catch (error) {
      this.#blame(error, 'last commit');
    }
    return undefined;
  }

  protected async attempt(work: () => Awaitable<void>): Promise<void> {
    const { position } = this.saved;
    if (this.stopAtFault(position)) return;
    try {
      await work();
    } catch (error) {
      this.#blame(error, position);
    }
  }

  /** The step goes on without this task, so that one reload of the checkpoint serves all that throw in it. */
  #blame(thrown: unknown, place: FaultPlace): void {
    if (thrown instanceof NewerFormat) throw thrown;
    const error = thrown instanceof Error ? thrown : new Error(String(thrown));
    this.context.faults.note(this.id, this.owner.id, place, error);
    this.owner.saved.failure = error.message;
  }
}
