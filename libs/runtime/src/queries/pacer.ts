import type { LogReader } from '#log';
import type { TaskManager } from './task-manager.js';
import type { SubscriptionTask } from './tasks/subscription-task.js';
import type { Task } from './tasks/task.js';

/** Keeps the streams of a join abreast of each other, and tells the join which of them are idle. */
export class Pacer {
  /** When the next stream that holds results back will count as idle. */
  wakeMs = Infinity;
  /** By topic, where it ended when it was last asked; Infinity if it was closed. */
  readonly #ends = new Map<string, number>();
  /** What each join waited for when it was last told of idle streams, since telling it again would release nothing. */
  readonly #told = new WeakMap<SubscriptionTask, string>();

  constructor(
    private readonly log: LogReader,
    private readonly taskManager: TaskManager,
    /** Tells a join that these of its scans are idle. */
    private readonly idle: (joiner: SubscriptionTask, scans: readonly number[]) => Promise<void>,
  ) {}

  startStep(): void {
    this.#ends.clear();
  }

  /** Takes those of the tasks off their cursors that have come too far ahead. Returns whether there were any. */
  async holdBack(tasks: ReadonlyMap<Task, unknown>): Promise<boolean> {
    const readers = [...this.taskManager.joiners].flatMap((joiner) =>
      joiner.readers.filter((reader) => tasks.has(reader)),
    );
    for (const reader of readers) await this.#pace(reader);
    return readers.some(({ isHeld }) => isHeld);
  }

  /** Call it after a step's reading, and before its commit. */
  async settle(): Promise<void> {
    this.wakeMs = Infinity;
    // What is learnt from here on is newer than every item that the joins hold.
    this.#ends.clear();
    for (const joiner of this.taskManager.joiners) {
      if (joiner.isHalting) await this.#drain(joiner);
      else if (joiner.readers.some(({ isActive }) => isActive)) await this.#releaseIdle(joiner);
      // A join that has failed on being told must be told again when it is resumed.
      else this.#told.delete(joiner);
      for (const reader of joiner.readers) await this.#pace(reader);
    }
  }

  async #pace(reader: Task): Promise<void> {
    const joiner = reader.owner as SubscriptionTask;
    const awaited = reader.isActive ? joiner.awaited(joiner.readers.indexOf(reader)) : [];
    const isHeld = (await this.#caughtUp(joiner, awaited)).length < awaited.length;
    if (isHeld === reader.isHeld) return;
    reader.isHeld = isHeld;
    this.taskManager.place(reader);
  }

  async #releaseIdle(joiner: SubscriptionTask): Promise<void> {
    for (;;) {
      const stalls = joiner.stalledOn();
      const now = performance.now();
      const dues = stalls.map(({ stream, idleSeconds }) => joiner.readers[stream].heardMs + 1000 * idleSeconds);
      const silent = stalls.filter((_, i) => dues[i] <= now).map(({ stream }) => stream);
      const idle = await this.#caughtUp(joiner, silent);
      const situation = JSON.stringify([stalls, idle, joiner.readers.map(({ position }) => position)]);
      if (idle.length === 0 || this.#told.get(joiner) === situation) {
        this.wakeMs = Math.min(this.wakeMs, ...dues.filter((due) => due > now));
        return;
      }
      this.#told.set(joiner, situation);
      await this.idle(joiner, idle);
      if (joiner.isRemoved) return;
      this.taskManager.changed.add(joiner);
    }
  }

  /** The items that only wait for the event in force get their results before a halt, or they would be lost with the query. */
  async #drain(joiner: SubscriptionTask): Promise<void> {
    const { steering } = joiner;
    if (joiner.waitsForSteering) {
      if ((await this.#caughtUp(joiner, steering)).length < steering.length) return;
      await this.idle(joiner, steering);
      if (joiner.isRemoved) return;
    }
    joiner.isHalting = false;
    for (const reader of joiner.readers) this.taskManager.place(reader);
    // A step without a commit would not be reported.
    joiner.save();
    this.taskManager.changed.add(joiner);
  }

  /** Those of the scans whose streams have nothing more for them now. */
  async #caughtUp({ readers }: SubscriptionTask, scans: readonly number[]): Promise<number[]> {
    const found: number[] = [];
    for (const scan of scans) if (!(await this.#hasUnread(readers[scan]))) found.push(scan);
    return found;
  }

  /** By the stream itself, since a flow may trail it. */
  async #hasUnread(reader: Task): Promise<boolean> {
    if (!reader.isActive) return false;
    const topic = this.taskManager.sourceOf(reader);
    if (!this.#ends.has(topic)) {
      const { end, closing } = await this.log.extent({ topic, partition: 0 });
      this.#ends.set(topic, closing ? Infinity : end);
    }
    return reader.position < (this.#ends.get(topic) as number);
  }
}
