import type { Wanted } from '#formats';
import type { Datasets } from '#operators';
import { Dispatcher, type Cursor, type Remainder } from '#scheduler';
import type { Fetcher } from '../fetcher.js';
import type { Payload } from './payload.js';
import type { Input } from './inputs.js';
import type { Task } from './tasks/task.js';

/** The tasks that are at one position of one topic. They share each record's parse, and one entry in the checkpoint. */
export class TaskCursor implements Cursor {
  /** A task that is too far ahead for its join leaves the cursor, so the others need never wait. */
  readonly isAhead = false;
  /** When it last moved. */
  movedMs: number | undefined;
  /** Its tasks' progress has changed since it was last reported. */
  hasNews = false;
  /** The tasks whose last report doesn't say that they move with it. */
  readonly unmarked = new Set<Task>();
  /** The record that it is in the middle of, and the fields that were wanted of it. */
  current: { readonly payload: Payload; readonly wanted: Wanted } | undefined;
  /** A source of this pipeline is bringing the stream's items, so the log need not be watched before this time. */
  fedUntilMs = 0;
  /** With the position at which each leaves for another input. */
  readonly #tasks = new Map<Task, number>();
  /** Those that leave at some position. */
  readonly #bounded = new Set<Task>();
  /** By owner, how many tasks it has. */
  readonly #owners = new Map<string, number>();
  #dispatcher: Dispatcher<Task> | undefined;
  #followedDatasets: Datasets | undefined;

  constructor(
    readonly id: number,
    /** In the stream. */
    public position: number,
    readonly source: Omit<Input, 'until'>,
    readonly fetcher: Fetcher,
    private readonly takeTurn: (cursor: TaskCursor) => Promise<Remainder>,
  ) {}

  get input(): string {
    return this.source.topic;
  }

  get owners(): Iterable<string> {
    return this.#owners.keys();
  }

  get tasks(): ReadonlyMap<Task, number> {
    return this.#tasks;
  }

  /** The tasks that have come to the position at which they leave. */
  get leaving(): Task[] {
    return [...this.#bounded].filter((task) => (this.#tasks.get(task) as number) <= this.position);
  }

  advance(): Promise<Remainder> {
    return this.takeTurn(this);
  }

  add(task: Task, until: number): void {
    if (!this.#tasks.has(task)) {
      this.#count(task, 1);
      this.unmarked.add(task);
    }
    this.#tasks.set(task, until);
    if (until < Infinity) this.#bounded.add(task);
    else this.#bounded.delete(task);
  }

  delete(task: Task): void {
    if (this.#tasks.delete(task)) this.#count(task, -1);
    this.unmarked.delete(task);
    this.#bounded.delete(task);
  }

  /** It has the present tasks. */
  dispatcher(datasets: Datasets): Dispatcher<Task> {
    this.#dispatcher ??= new Dispatcher(datasets);
    if (this.#followedDatasets !== datasets) this.#dispatcher.follow([...this.#tasks.keys()], datasets);
    this.#followedDatasets = datasets;
    return this.#dispatcher;
  }

  #count(task: Task, change: 1 | -1): void {
    const owner = task.owner.member.owner ?? '';
    const count = (this.#owners.get(owner) ?? 0) + change;
    if (count > 0) this.#owners.set(owner, count);
    else this.#owners.delete(owner);
    this.#followedDatasets = undefined;
  }
}
