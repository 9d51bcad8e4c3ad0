import { randomUUID } from 'node:crypto';
import type { MemberProgress } from '#records';
import type { StepReport } from '../services.js';
import type { Task, TaskCursor } from './tasks/task.js';

/** When this many members have news at once, the pipeline waits `progressMs` before it reports again. */
const CROWDED = { members: 200, progressMs: 1000 };

export type ProgressReport = Pick<StepReport, 'progress' | 'marks' | 'detached'>;

/**
 * Reports how far a pipeline's members have come. A member whose only news is that its cursor has moved is left out:
 * its last report names that cursor, and one mark of the cursor's position stands for all such members.
 */
export class ProgressReporter {
  /** Nothing is reported before this time, unless it is asked for at once. */
  dueMs = 0;
  /** The members whose progress has changed by more than a move of their cursor. */
  readonly changed = new Set<Task>();
  readonly #detached = new Set<string>();
  /** Makes the cursors' ids unique, since a restarted pipeline has the same cursors, but maybe with other members. */
  readonly #prefix = randomUUID().slice(0, 8);
  #pathCount = 0;

  /** `usesMarks` is false for an isolated pipeline, which has few members. */
  constructor(private readonly usesMarks: boolean) {}

  /** Notes that a task has left its cursor, so that the cursor's mark stops standing for it. */
  noteDeparture({ mainTask }: Task): void {
    if (mainTask.isRemoved) this.#detached.add(mainTask.id);
    else this.changed.add(mainTask);
  }

  /** `pathCount` is the number of paths that the streams have had. Members' warnings may change when it grows. */
  take(cursors: readonly TaskCursor[], pathCount: number): ProgressReport {
    const hasNewPaths = pathCount !== this.#pathCount;
    this.#pathCount = pathCount;
    for (const cursor of cursors) {
      if (hasNewPaths) for (const task of cursor.tasks.keys()) cursor.unmarked.add(task);
      if (cursor.hasNews) for (const { mainTask } of cursor.unmarked) this.changed.add(mainTask);
    }
    const progress = new Map(Array.from(this.changed, (task) => [task.id, this.#progressOf(task)]));
    const hasMoved = cursors.some(({ hasNews }) => hasNews);
    const marks =
      this.usesMarks && hasMoved
        ? Object.fromEntries(cursors.map(({ id, position, movedMs }) => [this.#idOf(id), { position, movedMs }]))
        : undefined;
    const detached = [...this.#detached];
    for (const cursor of cursors) cursor.hasNews = false;
    this.changed.clear();
    this.#detached.clear();
    if (progress.size >= CROWDED.members) this.dueMs = performance.now() + CROWDED.progressMs;
    return { progress, marks, detached };
  }

  #progressOf(task: Task): MemberProgress {
    const progress = task.progress();
    const { cursor } = task;
    // A mark can't stand for a member whose next item may bring warnings: its first item, or one of a side input.
    if (!this.usesMarks || !cursor || progress.seen === 0 || task.readers.length > 1) return progress;
    cursor.unmarked.delete(task);
    return { ...progress, cursor: { id: this.#idOf(cursor.id), position: cursor.position } };
  }

  #idOf(id: number): string {
    return `${this.#prefix}/${id}`;
  }
}
