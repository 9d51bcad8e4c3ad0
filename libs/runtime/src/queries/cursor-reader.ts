import { Expired } from '#common';
import type { LogRecord } from '#log';
import { NO_DATASETS } from '#operators';
import { decodeFlowEnd, decodeRows } from '#records';
import type { RowsByConsumer, Dispatcher, Remainder } from '#scheduler';
import { Payload } from '../reading/payload.js';
import type { FlowRead } from '../services.js';
import type { Cursors } from './cursors.js';
import type { Executor } from './executor.js';
import type { JoinPacer } from './join-pacer.js';
import type { IsolationPolicy } from './policies/policy.js';
import type { PathsByStream, StreamPaths } from './stream-paths.js';
import type { TaskManager } from './task-manager.js';
import type { Task, TaskCursor } from './tasks/task.js';

/** Moves cursors through records. It parses each record once, and runs each task on the items that may pass it. */
export class CursorReader {
  /** These three count since the last report. `busyMs` is the time spent parsing and indexing. */
  itemsRead = 0;
  busyMs = 0;
  flowReads: FlowRead[] = [];

  constructor(
    private readonly cursors: Cursors,
    private readonly taskManager: TaskManager,
    private readonly executor: Executor,
    private readonly pacer: JoinPacer,
    private readonly paths: PathsByStream,
    private readonly policy: IsolationPolicy,
  ) {}

  dispatcherOf(cursor: TaskCursor): Dispatcher<Task> {
    return cursor.dispatcher(this.taskManager.membership.datasets ?? NO_DATASETS);
  }

  /** Reads one record or slice of the log, and more while `mayGoOn` holds. */
  async read(cursor: TaskCursor, keepsWatch: boolean, mayGoOn: () => boolean): Promise<Remainder> {
    const { base } = cursor.taskInput;
    do {
      if (cursor.tasks.size === 0) return 'none';
      const fetched = await cursor.fetcher.next(cursor.position - base, keepsWatch);
      if (!fetched) return 'none';
      if (fetched instanceof Expired) return this.#skip(cursor, base + fetched.start);
      if ('closing' in fetched) return this.#end(cursor, fetched.closing);
      if (!(await this.consume(cursor, { ...fetched.record, first: base + fetched.record.first }))) return 'backlog';
    } while (mayGoOn());
    return 'backlog';
  }

  /** Runs the tasks on the next slice of a record that has the stream's positions. False if tasks changed cursors. */
  async consume(cursor: TaskCursor, record: LogRecord): Promise<boolean> {
    const whole = this.#decode(cursor, record);
    if (whole.isGap) {
      this.#skip(cursor, whole.end);
      return false;
    }
    const payload = whole.slice(cursor.position, this.policy.sliceEnd?.(whole, cursor.position) ?? whole.end);
    await this.#hand(cursor, payload);
    this.policy.noteSlice(payload, payload.end === whole.end);
    this.itemsRead += payload.length;
    if (payload.end === whole.end) cursor.current = undefined;
    if (cursor.tasks.size === 0) return false;
    const reached = this.cursors.advance(cursor, payload.end);
    const { leaving } = reached;
    for (const task of leaving) this.taskManager.place(task);
    const isHeld = await this.pacer.holdBack(reached.tasks);
    if (this.executor.isTurnOver) await this.executor.endTurn();
    return reached === cursor && leaving.length === 0 && !isHeld;
  }

  #decode(cursor: TaskCursor, record: LogRecord): Payload {
    const { wanted } = this.dispatcherOf(cursor);
    if (cursor.current?.payload.first === record.first && cursor.current.wanted === wanted)
      return cursor.current.payload;
    const paths = this.#pathsOf(cursor);
    const payload = Payload.of(record, (batch) => paths.observe(batch), {
      wanted,
      onFields: (fields) => paths.absorbDeclared(fields),
    });
    paths.absorb(payload.notes.fields ?? []);
    this.#meter(cursor, { end: payload.end, items: payload.length, bytes: record.bytes.length });
    cursor.current = { payload, wanted };
    return payload;
  }

  async #hand(cursor: TaskCursor, payload: Payload): Promise<void> {
    const startMs = performance.now();
    const dispatch = this.#dispatch(cursor, payload);
    this.busyMs += performance.now() - startMs;
    for (const [task, rows] of dispatch) {
      if (!task.isActive) continue;
      await this.executor.execute(task, payload, () => task.take(payload, rows));
      if (payload.length > 0) task.lastItemMs = performance.now();
      if (this.executor.isTurnOver) await this.executor.endTurn();
    }
    // The record has been decoded by now, so its paths are known. A failure undoes the task's work on the record.
    if (!this.#pathsOf(cursor).hasRepeatedNames) return;
    for (const task of [...cursor.tasks.keys()])
      if (task.isActive) await this.executor.execute(task, payload, () => task.requireUnambiguous());
  }

  #dispatch(cursor: TaskCursor, payload: Payload): RowsByConsumer<Task> {
    const dispatcher = this.dispatcherOf(cursor);
    try {
      if (dispatcher.hasFilters && payload.length > 0 && !payload.notes.problems)
        return dispatcher.dispatch(payload.batch);
    } catch {
      // A record that can't be read must fail the tasks that read it, and not the pipeline.
    }
    return dispatcher.toAll();
  }

  /** Moves a cursor's tasks past items that retention has removed. */
  #skip(cursor: TaskCursor, position: number): Remainder {
    const tasks = [...cursor.tasks];
    for (const [task, until] of tasks) {
      task.begin();
      this.cursors.place(task, undefined);
      task.skipTo(Math.min(position, until));
      this.taskManager.changed.add(task.mainTask);
    }
    for (const [task] of tasks) this.taskManager.place(task);
    return 'backlog';
  }

  async #end(cursor: TaskCursor, closing: Buffer): Promise<Remainder> {
    const end = decodeFlowEnd(closing);
    const items = end.lastRows ? decodeRows(end.lastRows).length : 0;
    this.#meter(cursor, { end: cursor.position + 1, items, bytes: closing.length });
    for (const task of [...cursor.tasks.keys()]) {
      if (task.isActive) await this.executor.execute(task, undefined, () => task.finish(end));
      if (!task.mainTask.isRemoved) this.taskManager.placeReaders(task.mainTask);
      if (this.executor.isTurnOver) await this.executor.endTurn();
    }
    return 'ended';
  }

  #pathsOf({ taskInput }: TaskCursor): StreamPaths {
    return this.paths.of(taskInput.flow === null ? taskInput.topic : undefined);
  }

  #meter({ taskInput: { flow } }: TaskCursor, read: Omit<FlowRead, 'flow'>): void {
    if (flow !== null) this.flowReads.push({ flow, ...read });
  }
}
