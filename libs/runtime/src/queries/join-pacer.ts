import type { LogReader } from '#log';
import type { TaskManager } from './task-manager.js';
import type { SubscriptionTask } from './tasks/subscription-task.js';
import type { Task } from './tasks/task.js';

/** Keeps the streams of a join abreast of each other, and tells the join which of them are idle. */
export class JoinPacer {
  /** The time at which the next stream that holds back a join's results will count as idle. */
  wakeMs = Infinity;
  /** The end of each topic when the log was last asked. It is Infinity for a closed topic. */
  readonly #ends = new Map<string, number>();
  /** Each join's situation when it was last told of idle streams. Telling it again then would release nothing. */
  readonly #told = new WeakMap<SubscriptionTask, string>();

  constructor(
    private readonly log: LogReader,
    private readonly taskManager: TaskManager,
    /** Tells a join that these of its scans are idle. */
    private readonly idle: (joinTask: SubscriptionTask, scans: readonly number[]) => Promise<void>,
  ) {}

  startStep(): void {
    this.#ends.clear();
  }

  /** Takes tasks that are too far ahead for their joins off their cursors. Returns whether there were any. */
  async holdBack(tasks: ReadonlyMap<Task, unknown>): Promise<boolean> {
    const readers = [...this.taskManager.joinTasks].flatMap((joinTask) =>
      joinTask.readers.filter((reader) => tasks.has(reader)),
    );
    for (const reader of readers) await this.#pace(reader);
    return readers.some(({ isHeld }) => isHeld);
  }

  /** Tells the joins of idle streams, and holds or releases their readers. Call it between reading and committing. */
  async settle(): Promise<void> {
    this.wakeMs = Infinity;
    // Ends that are fetched from here on are newer than every item that the joins hold.
    this.#ends.clear();
    for (const joinTask of this.taskManager.joinTasks) {
      if (joinTask.isHalting) await this.#drain(joinTask);
      else if (joinTask.readers.some(({ isActive }) => isActive)) await this.#releaseIdle(joinTask);
      // A join that has failed on being told must be told again when it is resumed.
      else this.#told.delete(joinTask);
      for (const reader of joinTask.readers) await this.#pace(reader);
    }
  }

  async #pace(reader: Task): Promise<void> {
    const joinTask = reader.mainTask as SubscriptionTask;
    const awaited = reader.isActive ? joinTask.awaited(joinTask.readers.indexOf(reader)) : [];
    const isHeld = (await this.#caughtUp(joinTask, awaited)).length < awaited.length;
    if (isHeld === reader.isHeld) return;
    reader.isHeld = isHeld;
    this.taskManager.place(reader);
  }

  async #releaseIdle(joinTask: SubscriptionTask): Promise<void> {
    for (;;) {
      const stalls = joinTask.stalledOn();
      const now = performance.now();
      const dues = stalls.map(({ stream, idleSeconds }) => joinTask.readers[stream].lastItemMs + 1000 * idleSeconds);
      const silent = stalls.filter((_, i) => dues[i] <= now).map(({ stream }) => stream);
      const idle = await this.#caughtUp(joinTask, silent);
      const situation = JSON.stringify([stalls, idle, joinTask.readers.map(({ position }) => position)]);
      if (idle.length === 0 || this.#told.get(joinTask) === situation) {
        this.wakeMs = Math.min(this.wakeMs, ...dues.filter((due) => due > now));
        return;
      }
      this.#told.set(joinTask, situation);
      await this.idle(joinTask, idle);
      if (joinTask.isRemoved) return;
      this.taskManager.changed.add(joinTask);
    }
  }

  /** Before a halt, items that wait only for the event in force get their results, which would otherwise be lost. */
  async #drain(joinTask: SubscriptionTask): Promise<void> {
    const { steering } = joinTask;
    if (joinTask.waitsForSteering) {
      if ((await this.#caughtUp(joinTask, steering)).length < steering.length) return;
      await this.idle(joinTask, steering);
      if (joinTask.isRemoved) return;
    }
    joinTask.isHalting = false;
    for (const reader of joinTask.readers) this.taskManager.place(reader);
    // A step without a commit would not be reported.
    joinTask.save();
    this.taskManager.changed.add(joinTask);
  }

  /** Returns the scans, among these, whose streams have no unread items now. */
  async #caughtUp({ readers }: SubscriptionTask, scans: readonly number[]): Promise<number[]> {
    const found: number[] = [];
    for (const scan of scans) if (!(await this.#hasUnread(readers[scan]))) found.push(scan);
    return found;
  }

  /** Compares the reader with the end of the stream itself, since a flow may lag behind its stream. */
  async #hasUnread(reader: Task): Promise<boolean> {
    if (!reader.isActive) return false;
    const topic = this.taskManager.streamTopicOf(reader);
    if (!this.#ends.has(topic)) {
      const { end, closing } = await this.log.extent({ topic, partition: 0 });
      this.#ends.set(topic, closing ? Infinity : end);
    }
    return reader.position < (this.#ends.get(topic) as number);
  }
}
