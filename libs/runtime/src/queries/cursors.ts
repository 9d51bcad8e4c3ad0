import type { CheckpointEntries } from '../checkpoint/entries.js';
import type { TaskInput } from './inputs.js';
import type { Task, TaskCursor } from './tasks/task.js';

function placeOf(topic: string, position: number): string {
  return `${position} ${topic}`;
}

/**
 * A pipeline's cursors. A cursor that reaches another's position merges with it, which is how a replay goes live. The
 * shared pipeline stores its cursors, so that a step need not store each task. An isolated one stores its few tasks.
 */
export class Cursors {
  readonly #byPlace = new Map<string, TaskCursor>();
  /** The positions of the stored cursors that no task has joined yet, by their ids. */
  readonly #unclaimed = new Map<number, number>();
  /** The cursors that have moved since the last commit. */
  readonly #moved = new Set<TaskCursor>();
  #lastId = 0;

  /** Without `entries`, cursors are not stored. */
  constructor(
    private readonly entries: CheckpointEntries | undefined,
    private readonly create: (id: number, position: number, input: TaskInput) => TaskCursor,
    private readonly onDeparture: (task: Task) => void,
  ) {
    for (const [id, position] of entries?.takeAll<number>('cursor') ?? []) {
      this.#unclaimed.set(Number(id), position);
      this.#lastId = Math.max(this.#lastId, Number(id));
    }
  }

  get all(): TaskCursor[] {
    return [...this.#byPlace.values()];
  }

  /** The cursor that has read furthest in a topic. */
  foremostIn(topic: string): TaskCursor | undefined {
    let foremost: TaskCursor | undefined;
    for (const cursor of this.#byPlace.values())
      if (cursor.input === topic && cursor.position > (foremost?.position ?? -1)) foremost = cursor;
    return foremost;
  }

  /** Puts a task on the cursor that reads `input` at its position. Without an input, takes it off its cursor. */
  place(task: Task, input: TaskInput | undefined): void {
    const cursor = input && (this.#byPlace.get(placeOf(input.topic, task.position)) ?? this.#open(task, input));
    this.#link(task, cursor, input?.until ?? Infinity);
  }

  /** Moves a cursor, and returns the cursor that has its tasks afterwards. After a merge, that may be another. */
  advance(cursor: TaskCursor, position: number): TaskCursor {
    const place = placeOf(cursor.input, position);
    const other = this.#byPlace.get(place);
    this.#byPlace.delete(placeOf(cursor.input, cursor.position));
    cursor.position = position;
    cursor.movedMs = Date.now();
    cursor.hasNews = true;
    cursor.fetcher.passTo(position - cursor.taskInput.base);
    this.#moved.add(cursor);
    // The smaller cursor joins the larger, since each task that changes its cursor must be saved and indexed again.
    const kept = other && other.tasks.size >= cursor.tasks.size ? other : cursor;
    this.#byPlace.set(place, kept);
    if (!other) return cursor;
    kept.hasNews = true;
    for (const [task, until] of [...(kept === other ? cursor : other).tasks]) this.#link(task, kept, until);
    return kept;
  }

  /** Stages the cursors' positions. Call it before each commit, once all stored tasks have been placed. */
  save(): void {
    for (const id of this.#unclaimed.keys()) this.#erase(id);
    this.#unclaimed.clear();
    for (const { id, position, movedMs, tasks } of this.#moved) {
      this.entries?.set(`cursor/${id}`, position);
      this.entries?.set(`moved/${id}`, movedMs);
      if (!this.entries) for (const task of tasks.keys()) task.save();
    }
    this.#moved.clear();
  }

  #open({ saved, position }: Task, input: TaskInput): TaskCursor {
    const storedId = saved.cursor ?? NaN;
    const isStored = this.#unclaimed.get(storedId) === position && this.#unclaimed.delete(storedId);
    const cursor = this.create(isStored ? storedId : ++this.#lastId, position, input);
    this.#byPlace.set(placeOf(input.topic, position), cursor);
    if (!isStored) this.entries?.set(`cursor/${cursor.id}`, position);
    return cursor;
  }

  #link(task: Task, cursor: TaskCursor | undefined, until: number): void {
    const former = task.cursor;
    cursor?.add(task, until);
    task.moveWith(cursor);
    if (former && former !== cursor) this.#leave(former, task);
    const id = this.entries && cursor?.id;
    if (task.saved.cursor === id && (!former || former === cursor)) return;
    task.saved.cursor = id;
    task.save();
  }

  #leave(cursor: TaskCursor, task: Task): void {
    cursor.delete(task);
    this.onDeparture(task);
    if (cursor.tasks.size > 0) return;
    const place = placeOf(cursor.input, cursor.position);
    if (this.#byPlace.get(place) === cursor) this.#byPlace.delete(place);
    cursor.fetcher.reset();
    this.#moved.delete(cursor);
    this.#erase(cursor.id);
  }

  #erase(id: number): void {
    for (const kind of ['cursor', 'moved']) this.entries?.set(`${kind}/${id}`, undefined);
  }
}
