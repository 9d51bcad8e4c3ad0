import type { Awaitable } from '#operators';
import type { FieldsRead, Query } from '#plan';
import type { FlowEnd, Progress } from '#records';
import type { Consumer } from '#scheduler';
import type { Member } from '../../assignment.js';
import type { Entries } from '../../checkpoint/entries.js';
import { statePrefix, taskKey, type SavedTask } from '../../checkpoint/saved-task.js';
import type { Payload } from '../payload.js';
import type { StreamPaths } from '../stream-paths.js';
import type { TaskCursor } from '../task-cursor.js';
import { PendingWrites } from './pending-writes.js';
import type { QueryState } from './query-state.js';

const ENTRIES_PER_WATCH = 256;

export interface TaskContext {
  readonly entries: Entries;
  readonly partition: number;
  /** The members that have been worked on since the last commit, each with its readers' entries from before that. */
  readonly begun: Map<Task, SavedTask[]>;
  /** Those that a stream has had; by default, the pipeline's own. */
  paths(topic?: string): StreamPaths['seen'];
  /** The rows that a member has to look at, if a sieve beside it has narrowed them down. */
  candidates(task: Task, payload: Payload): Int32Array | undefined;
  /** For work that belongs to no record. If it throws, the member fails as it was at the last commit. */
  guard<Result>(task: Task, work: () => Result): Result | undefined;
  /** Throws if the running member has to stop. */
  readonly watch: () => void;
  /** Lets other work of the thread in, if that is due. It throws if the running member has to stop. */
  yieldPoint(): Promise<void>;
}

/** One member's work on one partition. */
export abstract class Task<Own extends Member = Member> implements Consumer {
  /** For each scan, the task that reads its stream: this one, and then its inlets. */
  readonly readers: Task[] = [this];
  readonly writes = new PendingWrites();
  /** Set if it runs a query. */
  readonly state?: QueryState;
  /** It reads nothing until the other streams of its join have caught up. */
  isHeld = false;
  /** The pipeline has dropped this object. The member may go on in another. */
  isRemoved = false;
  /** When it last got an item, or was made. */
  heardMs = performance.now();
  /** The token under which it has been ordered to stand still. */
  protected halt: string | undefined;
  #cursor: TaskCursor | undefined;

  constructor(
    readonly member: Own,
    readonly saved: SavedTask,
    protected readonly context: TaskContext,
  ) {}

  get id(): string {
    return this.member.id;
  }

  /** It has work to do, and need not wait. */
  get isActive(): boolean {
    return !this.saved.last && this.saved.failure === undefined && this.halt === undefined && !this.isRemoved;
  }

  /** The task whose state and progress this one's work changes. */
  get owner(): Task {
    return this;
  }

  /** Where it reads, together with other tasks. */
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

  /** What it reads of published items. */
  abstract needs(): readonly FieldsRead[];

  get filter(): Query | undefined {
    return undefined;
  }

  get needsEveryBatch(): boolean {
    return true;
  }

  /** From now on it moves with this cursor; without one, it stays where it is. */
  moveWith(cursor: TaskCursor | undefined): void {
    this.#catchUp();
    this.#cursor = cursor;
  }

  /** Stands still under this token; without one, goes on. A halt ends a failure, so that the task tries again after it. */
  obey(halt: string | undefined): void {
    if (halt === this.halt) return;
    this.halt = halt;
    if (halt === undefined) return;
    this.saved.failure = undefined;
    // This also makes sure of a commit before the report, and an owner that is fenced can't commit.
    this.save();
  }

  /** Call it before the first change in a step, so that the member's work since the last commit can be undone. */
  begin(): void {
    const { owner } = this;
    if (!this.context.begun.has(owner))
      this.context.begun.set(
        owner,
        owner.readers.map((reader) => ({ ...reader.#catchUp() })),
      );
  }

  /** Compiles its query, unless that is done. */
  prepare(): void {}

  /** Throws if its query uses a name that several of its stream's fields share. */
  requireUnambiguous(): void {}

  /** `rows` may leave out those that its filter would drop. */
  abstract take(payload: Payload, rows?: Int32Array): Awaitable<void>;

  /** Closes the output. */
  abstract finish(end: FlowEnd): Awaitable<void>;

  /** Call it while it has no cursor. */
  skipTo(position: number): void {
    this.saved.expired += position - this.saved.position;
    this.saved.position = position;
    this.save();
  }

  save(): void {
    this.context.entries.set(taskKey(this.id), this.#catchUp());
  }

  /** Adds what its query has changed to the pending writes, which brings `memoryBytes` up to date. */
  stageState(): void {
    const prefix = statePrefix(this.id);
    let count = 0;
    for (const [key, bytes] of this.state?.takeChanges() ?? []) {
      this.writes.setEntry(prefix + key, bytes);
      if (++count % ENTRIES_PER_WATCH === 0) this.context.watch();
    }
  }

  /** Adds all that it still holds back to the pending writes. */
  flush(): void {
    this.stageState();
  }

  progress(): Progress {
    const { position, emitted, expired, readMs, emittedMs, busyMs, failure, last } = this.#catchUp();
    if (last) return last;
    const halt = this.halt === undefined ? undefined : { token: this.halt, positions: [position] };
    const counts = { seen: this.seen, expired, emitted, rejected: expired };
    return { ...counts, warnings: [], readMs, emittedMs, busyMs, memoryBytes: this.memoryBytes, failure, halt };
  }

  protected markClosed(failure: string | undefined): Progress {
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
