import type { Checkpoint } from './checkpoint.js';
import type { Input } from './inputs.js';
import type { SavedTask, Task } from './tasks/task.js';

/** The tasks that are at one position of one topic. They share each record's parse, and one entry in the checkpoint. */
export interface Cursor {
  readonly id: number;
  /** In the stream. */
  position: number;
  /** A cursor from the checkpoint has none until a task joins it. */
  input?: Omit<Input, 'until'>;
  /** With the position at which each leaves for another input. */
  readonly tasks: Map<Task, number>;
}

/** A pipeline's cursors. One that reaches another's position merges with it, which is how a replay goes live. */
export class Cursors {
  readonly #byId = new Map<number, Cursor>();
  /** By cursor, when it had last moved before this pipeline was opened. */
  readonly #movedMs: Map<string, number>;
  #lastId = 0;

  constructor(private readonly checkpoint: Checkpoint) {
    this.#movedMs = checkpoint.takeAll('moved');
    for (const [id, position] of checkpoint.takeAll<number>('cursor')) {
      this.#byId.set(Number(id), { id: Number(id), position, tasks: new Map() });
      this.#lastId = Math.max(this.#lastId, Number(id));
    }
  }

  /** A task's entry is not saved each time that its cursor moves. */
  bringUpToDate(saved: SavedTask): SavedTask {
    const { position = saved.position } = this.#byId.get(saved.cursor ?? NaN) ?? {};
    if (position === saved.position) return saved;
    return { ...saved, position, readMs: this.#movedMs.get(String(saved.cursor)) };
  }

  /** Of each topic, the one that is furthest on and the one that is furthest behind. Those between wait for that to pick them up. */
  due(): Cursor[] {
    const [firsts, lasts] = [new Map<string | undefined, Cursor>(), new Map<string | undefined, Cursor>()];
    const sorted = [...this.#byId.values()].sort((a, b) => b.position - a.position);
    for (const cursor of sorted) (firsts.has(cursor.input?.topic) ? lasts : firsts).set(cursor.input?.topic, cursor);
    return [...firsts.values(), ...lasts.values()].sort((a, b) => b.position - a.position);
  }

  /** Puts a task where it reads `input`, or nowhere. */
  place(task: Task, input: Input | undefined): void {
    const own = this.#byId.get(task.saved.cursor ?? NaN);
    own?.tasks.delete(task);
    if (!input) return this.#link(task, undefined);
    const { position } = task.saved;
    const staysPut = own?.position === position && own.input?.topic === input.topic;
    const unclaimed = own?.position === position && !own.input ? own : undefined;
    const cursor = staysPut ? own : (this.#at(input.topic, position) ?? unclaimed ?? this.#create(position));
    cursor.input = input;
    cursor.tasks.set(task, input.until);
    this.#link(task, cursor.id);
  }

  /** Returns false if the cursor has merged with another there. */
  advance(cursor: Cursor, position: number): boolean {
    const other = this.#at(cursor.input?.topic, position);
    cursor.position = position;
    this.checkpoint.set(`cursor/${cursor.id}`, position);
    this.checkpoint.set(`moved/${cursor.id}`, Date.now());
    if (!other) return true;
    // Each task that moves is saved, and indexed anew.
    const [from, to] = cursor.tasks.size > other.tasks.size ? [other, cursor] : [cursor, other];
    for (const [task, until] of from.tasks) {
      if (task.isActive) to.tasks.set(task, until);
      this.#link(task, task.isActive ? to.id : undefined);
    }
    this.#remove(from);
    return false;
  }

  /** Drops the tasks that are done, and the cursors that nobody is at. */
  prune(): void {
    for (const cursor of this.#byId.values()) {
      for (const task of cursor.tasks.keys())
        if (!task.isActive && cursor.tasks.delete(task)) this.#link(task, undefined);
      if (cursor.tasks.size === 0) this.#remove(cursor);
    }
  }

  #at(topic: string | undefined, position: number): Cursor | undefined {
    return [...this.#byId.values()].find((cursor) => cursor.position === position && cursor.input?.topic === topic);
  }

  #create(position: number): Cursor {
    const cursor = { id: ++this.#lastId, position, tasks: new Map<Task, number>() };
    this.#byId.set(cursor.id, cursor);
    this.checkpoint.set(`cursor/${cursor.id}`, position);
    return cursor;
  }

  #link(task: Task, cursor: number | undefined): void {
    if (task.saved.cursor === cursor) return;
    task.saved.cursor = cursor;
    task.save();
  }

  #remove(cursor: Cursor): void {
    cursor.tasks.clear();
    this.#byId.delete(cursor.id);
    for (const kind of ['cursor', 'moved']) this.checkpoint.set(`${kind}/${cursor.id}`, undefined);
  }
}
