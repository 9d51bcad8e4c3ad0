import type { Claim } from '#log';
import { Checkpoint } from './checkpoint.js';
import { Cursors } from './cursors.js';
import type { SavedTask } from './tasks/task.js';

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

/** It commits nothing. */
export function standingOf(claim: Claim): Standing {
  const checkpoint = new Checkpoint(claim);
  const cursors = new Cursors(checkpoint);
  const tasks = [...checkpoint.takeAll<SavedTask>('task')];
  const merged = [...checkpoint.takeAll<{ emitted: number }>('merged')];
  return {
    horizon: checkpoint.take('horizon') ?? 0,
    tasks: new Map(tasks.map(([id, saved]) => [id, cursors.bringUpToDate(saved)])),
    merged: new Map(merged.map(([id, { emitted }]) => [id, emitted])),
  };
}
