import { wantedBy, type Wanted } from '#formats';
import { NO_ROW_NUMBERS, QueryIndex, type Datasets } from '#operators';
import type { FieldsRead } from '#plan';
import type { Cargo } from './cargo.js';
import type { Task } from './tasks/task.js';

const needsByTask = new WeakMap<Task, readonly FieldsRead[]>();

function needsOf(task: Task): readonly FieldsRead[] {
  const needs = needsByTask.get(task) ?? task.needs();
  needsByTask.set(task, needs);
  return needs;
}

/** The tasks at one cursor: which fields they read, and which of them each record is for. */
export class Audience {
  /** It stays the same object while the tasks stay, since readers cache by it. */
  wanted: Wanted = wantedBy([]);
  #tasks: readonly Task[] = [];
  #index: QueryIndex<Task>;
  /** Those that get every record. */
  #regulars: readonly Task[] = [];

  constructor(datasets: Datasets) {
    this.#index = new QueryIndex(datasets);
  }

  follow(tasks: readonly Task[], datasets: Datasets): void {
    const known = this.#tasks;
    if (datasets !== this.#index.datasets && !datasets.equals(this.#index.datasets))
      this.#index = new QueryIndex(datasets);
    else if (known.length === tasks.length && known.every((task, i) => task === tasks[i])) return;
    const [index, present] = [this.#index, new Set(tasks)];
    for (const task of index.owners) if (!present.has(task)) index.delete(task);
    for (const task of tasks) if (task.filter && !index.has(task)) index.add(task, task.filter);
    this.#regulars = tasks.filter((task) => !task.filter || task.needsEveryRecord);
    [this.#tasks, this.wanted] = [tasks, wantedBy(tasks.flatMap(needsOf))];
  }

  /** The tasks that have to see the record, each with its rows unless that is all of them. */
  route(cargo: Cargo): Map<Task, Int32Array | undefined> {
    const isIndexed = this.#index.size > 0 && cargo.length > 0 && !cargo.notes.problems;
    const routes: Map<Task, Int32Array | undefined> | undefined = isIndexed ? this.#lookUp(cargo) : undefined;
    if (!routes) return new Map(this.#tasks.map((task) => [task, undefined]));
    for (const [task, rows] of routes) if (rows?.length === cargo.length) routes.set(task, undefined);
    for (const task of this.#regulars) if (!routes.has(task)) routes.set(task, task.filter && NO_ROW_NUMBERS);
    return routes;
  }

  #lookUp(cargo: Cargo): Map<Task, Int32Array> | undefined {
    try {
      return this.#index.route(cargo.batch);
    } catch {
      // A record that can't be read must fail the tasks that read it, and not the pipeline.
      return undefined;
    }
  }
}
