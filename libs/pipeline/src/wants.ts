import { wantedBy, type Wanted } from '#formats';
import type { Sieve } from '#plan';
import type { Cursor } from './cursors.js';
import type { Task } from './tasks/task.js';

const needsByTask = new WeakMap<Task, readonly Sieve[]>();
const byCursor = new WeakMap<Cursor, { readonly tasks: readonly Task[]; readonly wanted: Wanted }>();

function needsOf(task: Task): readonly Sieve[] {
  const needs = needsByTask.get(task) ?? task.needs();
  needsByTask.set(task, needs);
  return needs;
}

/** The fields that a cursor's tasks read. It stays the same object while they stay, since readers cache by it. */
export function wantedAt(cursor: Cursor, tasks: readonly Task[]): Wanted {
  const known = byCursor.get(cursor);
  if (known?.tasks.length === tasks.length && known.tasks.every((task, i) => task === tasks[i])) return known.wanted;
  const wanted = wantedBy(tasks.flatMap(needsOf));
  byCursor.set(cursor, { tasks, wanted });
  return wanted;
}
