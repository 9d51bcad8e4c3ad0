import type { Claim } from '#log';
import { Entries, unpackEntry } from './entries.js';
import { Integrity } from './integrity.js';
import { upToDate, type SavedTask } from './saved-task.js';

export type TaskStanding = Pick<SavedTask, 'position' | 'emitted' | 'expired' | 'successor'>;

/** Where a pipeline's members stand, by its checkpoint. */
export interface Standing {
  /** It has heard of every subscription with a serial up to this one. */
  readonly horizon: number;
  /** By member. A merger has none. */
  readonly tasks: ReadonlyMap<string, TaskStanding>;
  /** Of a merger: by subscription, how many results it has passed on. */
  readonly merged: ReadonlyMap<string, number>;
}

/** Throws if the checkpoint is damaged. */
export function standingOf({ saved }: Pick<Claim, 'saved'>): Standing {
  new Integrity(saved);
  const entries = new Entries(saved);
  const tasks = [...entries.takeAll<SavedTask>('task')];
  const merged = [...entries.takeAll<{ emitted: number }>('merged')];
  return {
    horizon: entries.take('horizon') ?? 0,
    tasks: new Map(tasks.map(([id, task]) => [id, upToDate(task, (key) => unpackEntry(saved.get(key)))])),
    merged: new Map(merged.map(([id, { emitted }]) => [id, emitted])),
  };
}
