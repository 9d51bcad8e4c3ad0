import type { Claim } from '#log';
import { CheckpointEntries, unpackEntry } from './entries.js';
import { CheckpointIntegrity } from './integrity.js';
import { upToDate, type SavedTask } from './saved-task.js';

export type TaskSummary = Pick<SavedTask, 'position' | 'emitted' | 'expired' | 'successor'>;

/** How far a pipeline's members have come, according to its checkpoint. Restoring a hub reads this. */
export interface CheckpointSummary {
  /** The pipeline has heard of every subscription with a serial number up to this one. */
  readonly horizon: number;
  /** The tasks by member id. A merger has none. */
  readonly tasks: ReadonlyMap<string, TaskSummary>;
  /** For a merger, the number of results that it has passed on for each subscription. */
  readonly merged: ReadonlyMap<string, number>;
}

/** Throws if the checkpoint is damaged. */
export function summarizeCheckpoint({ saved }: Pick<Claim, 'saved'>): CheckpointSummary {
  new CheckpointIntegrity(saved);
  const entries = new CheckpointEntries(saved);
  const tasks = [...entries.takeAll<SavedTask>('task')];
  const merged = [...entries.takeAll<{ emitted: number }>('merged')];
  return {
    horizon: entries.take('horizon') ?? 0,
    tasks: new Map(tasks.map(([id, task]) => [id, upToDate(task, (key) => unpackEntry(saved.get(key)))])),
    merged: new Map(merged.map(([id, { emitted }]) => [id, emitted])),
  };
}
