import { randomUUID } from 'node:crypto';
import type { CursorMark, Progress } from '#records';
import type { StepReport } from '../services.js';
import type { TaskCursor } from './task-cursor.js';
import type { Task } from './tasks/task.js';

/** A pipeline with many members that have news tells of them less often. */
const CROWDED = { members: 200, progressMs: 1000 };

export type ProgressReport = Pick<StepReport, 'progress' | 'marks' | 'detached'>;

/**
 * Says how far a pipeline's members are. One whose only news is that its cursor has moved is not reported: its last
 * progress names that cursor, and the cursor's mark stands for all such members.
 */
export class ProgressReporter {
  /** Nothing is reported before this time, unless it is asked for at once. */
  dueMs = 0;
  /** Those whose progress has changed in another way. */
  readonly changed = new Set<Task>();
  readonly #detached = new Set<string>();
  /** A pipeline that starts again has the same cursors, but maybe not with the same members. */
  readonly #prefix = randomUUID().slice(0, 8);
  #pathCount = 0;

  /** An isolated pipeline has few members, and `usesMarks` is not set for it. */
  constructor(private readonly usesMarks: boolean) {}

  /** Call it for a task that no longer moves with the cursor that it had. */
  noteDeparture({ owner }: Task): void {
    if (owner.isRemoved) this.#detached.add(owner.id);
    else this.changed.add(owner);
  }

  /** `pathCount` grows with the paths that the streams have had, on which the members' warnings depend. */
  take(cursors: readonly TaskCursor[], pathCount: number): ProgressReport {
    const hasNewPaths = pathCount !== this.#pathCount;
    this.#pathCount = pathCount;
    for (const cursor of cursors) {
      if (hasNewPaths) for (const task of cursor.tasks.keys()) cursor.unmarked.add(task);
      if (cursor.hasNews) for (const { owner } of cursor.unmarked) this.changed.add(owner);
    }
    const progress = new Map(Array.from(this.changed, (task) => [task.id, this.#progressOf(task)]));
    const hasMoved = cursors.some(({ hasNews }) => hasNews);
    const marks = this.usesMarks && hasMoved ? Object.fromEntries(cursors.map((own) => this.#markOf(own))) : undefined;
    const detached = [...this.#detached];
    for (const cursor of cursors) cursor.hasNews = false;
    this.changed.clear();
    this.#detached.clear();
    if (progress.size >= CROWDED.members) this.dueMs = performance.now() + CROWDED.progressMs;
    return { progress, marks, detached };
  }

  #progressOf(task: Task): Progress {
    const progress = task.progress();
    const { cursor } = task;
    // The first item, and the items of further streams, may bring warnings.
    if (!this.usesMarks || !cursor || progress.seen === 0 || task.readers.length > 1) return progress;
    cursor.unmarked.delete(task);
    return { ...progress, cursor: { id: this.#idOf(cursor), position: cursor.position } };
  }

  #markOf(cursor: TaskCursor): [id: string, mark: CursorMark] {
    return [this.#idOf(cursor), { position: cursor.position, movedMs: cursor.movedMs }];
  }

  #idOf({ id }: Pick<TaskCursor, 'id'>): string {
    return `${this.#prefix}/${id}`;
  }
}
