import { Expired } from '#common';
import type { LogRecord } from '#log';
import { NO_DATASETS } from '#operators';
import { addTraffic, type Traffic } from '#plan';
import { decodeFlowEnd, decodeRows } from '#records';
import type { Dispatch, Dispatcher, Remainder } from '#scheduler';
import type { Policy } from '../isolation/policy.js';
import type { Cursors } from './cursors.js';
import type { Executor } from './executor.js';
import type { Pacer } from './pacer.js';
import { Payload } from './payload.js';
import type { PathsByStream, StreamPaths } from './stream-paths.js';
import type { TaskCursor } from './task-cursor.js';
import type { TaskManager } from './task-manager.js';
import type { Task } from './tasks/task.js';

interface Parts {
  readonly cursors: Cursors;
  readonly taskManager: TaskManager;
  readonly executor: Executor;
  readonly pacer: Pacer;
  readonly paths: PathsByStream;
  readonly policy: Policy;
}

/** Takes a cursor through records: it parses each once, and has each task run on the items that it may pass. */
export class CursorReader {
  /** These count from the last time that they were cleared. `busyMs` is the time of parsing and indexing. */
  itemsRead = 0;
  busyMs = 0;
  traffic = new Map<string, Traffic>();

  constructor(private readonly parts: Parts) {}

  dispatcherOf(cursor: TaskCursor): Dispatcher<Task> {
    return cursor.dispatcher(this.parts.taskManager.membership.datasets ?? NO_DATASETS);
  }

  /** Reads one record or slice of the log, and more while `mayGoOn` holds. */
  async read(cursor: TaskCursor, keepsWatch: boolean, mayGoOn: () => boolean): Promise<Remainder> {
    const { base } = cursor.source;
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

  /** Runs the tasks on the next slice of a record, which has the stream's positions. Returns false if the tasks have changed cursors. */
  async consume(cursor: TaskCursor, record: LogRecord): Promise<boolean> {
    const { cursors, taskManager, pacer, policy, executor } = this.parts;
    const whole = this.#decode(cursor, record);
    if (whole.isGap) {
      this.#skip(cursor, whole.end);
      return false;
    }
    const payload = whole.slice(cursor.position, policy.sliceEnd(whole, cursor.position));
    await this.#hand(cursor, payload);
    policy.noteSlice(payload, payload.end === whole.end);
    this.itemsRead += payload.length;
    if (payload.end === whole.end) cursor.current = undefined;
    if (cursor.tasks.size === 0) return false;
    const reached = cursors.advance(cursor, payload.end);
    const { leaving } = reached;
    for (const task of leaving) taskManager.place(task);
    const isHeld = await pacer.holdBack(reached.tasks);
    if (executor.isTurnOver) await executor.endTurn();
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
    this.#meter(cursor, payload.length, record.bytes.length);
    cursor.current = { payload, wanted };
    return payload;
  }

  async #hand(cursor: TaskCursor, payload: Payload): Promise<void> {
    const { executor } = this.parts;
    const startMs = performance.now();
    const dispatch = this.#dispatch(cursor, payload);
    this.busyMs += performance.now() - startMs;
    for (const [task, rows] of dispatch) {
      if (!task.isActive) continue;
      await executor.execute(task, payload, () => task.take(payload, rows));
      if (payload.length > 0) task.heardMs = performance.now();
      if (executor.isTurnOver) await executor.endTurn();
    }
    // The record has been decoded by now, so its paths are known. A failure undoes what the task has made of it.
    if (!this.#pathsOf(cursor).hasRepeatedNames) return;
    for (const task of [...cursor.tasks.keys()])
      if (task.isActive) await executor.execute(task, payload, () => task.requireUnambiguous());
  }

  #dispatch(cursor: TaskCursor, payload: Payload): Dispatch<Task> {
    const dispatcher = this.dispatcherOf(cursor);
    try {
      if (dispatcher.hasFilters && payload.length > 0 && !payload.notes.problems)
        return dispatcher.dispatch(payload.batch);
    } catch {
      // A record that can't be read must fail the tasks that read it, and not the pipeline.
    }
    return dispatcher.toAll();
  }

  /** Retention has passed the cursor's tasks, which move on to what is left. */
  #skip(cursor: TaskCursor, position: number): Remainder {
    const { cursors, taskManager } = this.parts;
    const tasks = [...cursor.tasks];
    for (const [task, until] of tasks) {
      task.begin();
      cursors.place(task, undefined);
      task.skipTo(Math.min(position, until));
      taskManager.changed.add(task.owner);
    }
    for (const [task] of tasks) taskManager.place(task);
    return 'backlog';
  }

  async #end(cursor: TaskCursor, closing: Buffer): Promise<Remainder> {
    const { executor, taskManager } = this.parts;
    const end = decodeFlowEnd(closing);
    this.#meter(cursor, end.lastRows ? decodeRows(end.lastRows).length : 0, closing.length);
    for (const task of [...cursor.tasks.keys()]) {
      if (task.isActive) await executor.execute(task, undefined, () => task.finish(end));
      if (!task.owner.isRemoved) taskManager.placeReaders(task.owner);
      if (executor.isTurnOver) await executor.endTurn();
    }
    return 'ended';
  }

  #pathsOf({ source }: TaskCursor): StreamPaths {
    return this.parts.paths.of(source.flow === null ? source.topic : undefined);
  }

  #meter({ source: { flow } }: TaskCursor, items: number, bytes: number): void {
    if (flow !== null) this.traffic.set(flow, addTraffic(this.traffic.get(flow), { items, bytes }));
  }
}
