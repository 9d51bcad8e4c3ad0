import type { Awaitable } from '#operators';
import type { FieldsRead, Query } from '#plan';
import type { FlowEnd, MemberProgress } from '#records';
import type { Consumer } from '#scheduler';
import type { Member } from '../../assignment.js';
import type { CheckpointEntries } from '../../checkpoint/entries.js';
import { statePrefix, taskKey, type SavedTask } from '../../checkpoint/saved-task.js';
import type { Payload } from '../../reading/payload.js';
import type { SharedCursor } from '../shared-cursor.js';
import type { StreamPaths } from '../stream-paths.js';
import { PendingWrites } from './pending-writes.js';
import type { QueryState } from './query-state.js';

const ENTRIES_PER_WATCH = 256;

export type TaskCursor = SharedCursor<Task>;

export interface TaskContext {
  readonly entries: CheckpointEntries;
  readonly partition: number;
  /** The members that have been worked on since the last commit, each with its readers' saved entries from before. */
  readonly begun: Map<Task, SavedTask[]>;
  /** The paths that a stream's items have had. The default is the pipeline's own stream. */
  paths(topic?: string): StreamPaths['seen'];
  /** The rows that a member has to look at, if a sieve beside it has narrowed them down. */
  candidates(task: Task, payload: Payload): Int32Array | undefined;
  /** Runs work that belongs to no record. If it throws, the member fails with the state of its last commit. */
  guard<Result>(task: Task, work: () => Result): Result | undefined;
  /** Throws if the running member has to stop. */
  readonly watch: () => void;
  /** Lets other work of the thread in, if that is due. It throws if the running member has to stop. */
  yieldPoint(): Promise<void>;
}

/** One member's work on one partition. */
export abstract class Task<Own extends Member = Member> implements Consumer {
  /** For each scan, the task that reads its stream: first this task, and then those of its side inputs. */
  readonly readers: Task[] = [this];
  readonly writes = new PendingWrites();
  /** The task reads nothing until the other streams of its join have caught up. */
  isHeld = false;
  /** The pipeline has dropped this task. Its member may go on as a new task, here or in another pipeline. */
  isRemoved = false;
  /** When the task last got an item, or else when it was created. */
  lastItemMs = performance.now();
  /** The token of the order to halt, while there is one. */
  protected halt: string | undefined;
  #cursor: TaskCursor | undefined;

  constructor(
    readonly member: Own,
    readonly saved: SavedTask,
    protected readonly context: TaskContext,
    /** Given to a task that runs a query. */
    readonly state?: QueryState,
  ) {}

  get id(): string {
    return this.member.id;
  }

  /** Whether the task may read. It may not once it is closed, failed, halted or removed. */
  get isActive(): boolean {
    return !this.saved.last && this.saved.failure === undefined && this.halt === undefined && !this.isRemoved;
  }

  /** The task that holds the member's state and progress. That is this task, except for a side input. */
  get mainTask(): Task {
    return this;
  }

  /** The user who owns the member, or "" for the hub's operator. */
  get user(): string {
    return this.mainTask.member.owner ?? '';
  }

  get cursor(): TaskCursor | undefined {
    return this.#cursor;
  }

  get position(): number {
    return this.#cursor?.position ?? this.saved.position;
  }

  get seen(): number {
    return this.position - this.member.starts[this.context.partition] - this.saved.expired;
  }

  get memoryBytes(): number {
    return this.saved.unloadedBytes ?? this.state?.memoryBytes ?? 0;
  }

  /** The fields that the task reads of published items. */
  abstract needs(): readonly FieldsRead[];

  get filter(): Query | undefined {
    return undefined;
  }

  get needsEveryBatch(): boolean {
    return true;
  }

  /** Makes the task move with this cursor from here on. Without a cursor, the task stays where it is. */
  moveWith(cursor: TaskCursor | undefined): void {
    this.#catchUp();
    this.#cursor = cursor;
  }

  /** Halts the task under this token, or without one lets it go on. A halt clears a failure, so the task retries. */
  setHalt(halt: string | undefined): void {
    if (halt === this.halt) return;
    this.halt = halt;
    if (halt === undefined) return;
    this.saved.failure = undefined;
    // Saving also forces a commit before the halt is reported, which a fenced peer can't make.
    this.save();
  }

  /** Remembers the member's saved entries, so that its work can be undone. Call it before a step's first change. */
  begin(): void {
    const { mainTask } = this;
    if (!this.context.begun.has(mainTask))
      this.context.begun.set(
        mainTask,
        mainTask.readers.map((reader) => ({ ...reader.#catchUp() })),
      );
  }

  /** Compiles the task's query, unless that has been done. */
  prepare(): void {}

  /** Throws if the query uses a name that several of the stream's fields share. */
  requireUnambiguous(): void {}

  /** Runs the task on a payload. `rows`, if given, leaves out rows that the task's filter would drop. */
  abstract take(payload: Payload, rows?: Int32Array): Awaitable<void>;

  /** Handles the end of the task's input, and closes its output. */
  abstract finish(end: FlowEnd): Awaitable<void>;

  /** Skips items that retention has removed. Call it only while the task has no cursor. */
  skipTo(position: number): void {
    this.saved.expired += position - this.saved.position;
    this.saved.position = position;
    this.save();
  }

  save(): void {
    this.context.entries.set(taskKey(this.id), this.#catchUp());
  }

  /** Adds the query's changed state to the pending writes, which brings `memoryBytes` up to date. */
  stageState(): void {
    const prefix = statePrefix(this.id);
    let count = 0;
    for (const [key, bytes] of this.state?.takeChanges() ?? []) {
      this.writes.setEntry(prefix + key, bytes);
      if (++count % ENTRIES_PER_WATCH === 0) this.context.watch();
    }
  }

  /** Adds everything that the task still holds back to the pending writes. */
  flush(): void {
    this.stageState();
  }

  progress(): MemberProgress {
    const { position, emitted, expired, readMs, emittedMs, busyMs, failure, last } = this.#catchUp();
    if (last) return last;
    const halt = this.halt === undefined ? undefined : { token: this.halt, positions: [position] };
    const counts = { seen: this.seen, expired, emitted, rejected: expired };
    return { ...counts, warnings: [], readMs, emittedMs, busyMs, memoryBytes: this.memoryBytes, failure, halt };
  }

  protected markClosed(failure: string | undefined): MemberProgress {
    const last = { ...this.progress(), memoryBytes: undefined, isEnded: true, failure };
    this.saved.last = last;
    this.save();
    this.state?.release();
    return last;
  }

  #catchUp(): SavedTask {
    const { saved } = this;
    if (this.#cursor && this.#cursor.position !== saved.position) {
      saved.position = this.#cursor.position;
      saved.readMs = this.#cursor.movedMs;
    }
    return saved;
  }
}
