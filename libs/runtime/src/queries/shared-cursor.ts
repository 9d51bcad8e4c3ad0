import type { Wanted } from '#formats';
import type { Datasets } from '#operators';
import { Dispatcher, type Consumer, type ScheduledCursor, type Remainder } from '#scheduler';
import type { Fetcher } from '../reading/fetcher.js';
import type { Payload } from '../reading/payload.js';
import type { TaskInput } from './inputs.js';

/** The tasks that are at one position of one topic. They share each record's parse, and one entry in the checkpoint. */
export class SharedCursor<Task extends Consumer & { readonly user: string }> implements ScheduledCursor {
  /** Always false, since a task that is too far ahead for its join leaves the cursor rather than hold it up. */
  readonly isAhead = false;
  movedMs: number | undefined;
  /** Whether the cursor has moved or gained tasks by a merge since the last report. */
  hasNews = false;
  /** The tasks whose last report doesn't name this cursor, so that its mark can't stand for them. */
  readonly unmarked = new Set<Task>();
  /** The record that the cursor is in the middle of, and the fields that it was decoded for. */
  current: { readonly payload: Payload; readonly wanted: Wanted } | undefined;
  /** A source of this pipeline is bringing the stream's items, so the log need not be watched before this time. */
  fedUntilMs = 0;
  /** The tasks, each with the position at which it leaves for another input. */
  readonly #tasks = new Map<Task, number>();
  /** The tasks that leave at a finite position. */
  readonly #bounded = new Set<Task>();
  /** The number of tasks of each owner. */
  readonly #owners = new Map<string, number>();
  #dispatcher: Dispatcher<Task> | undefined;
  #followedDatasets: Datasets | undefined;

  constructor(
    readonly id: number,
    /** The position in the stream, which differs from that in a flow's topic. */
    public position: number,
    readonly taskInput: Omit<TaskInput, 'until'>,
    readonly fetcher: Fetcher,
    private readonly takeTurn: (cursor: SharedCursor<Task>) => Promise<Remainder>,
  ) {}

  get input(): string {
    return this.taskInput.topic;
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

  /** Returns the dispatcher, brought up to date with the present tasks and datasets. */
  dispatcher(datasets: Datasets): Dispatcher<Task> {
    this.#dispatcher ??= new Dispatcher(datasets);
    if (this.#followedDatasets !== datasets) this.#dispatcher.follow([...this.#tasks.keys()], datasets);
    this.#followedDatasets = datasets;
    return this.#dispatcher;
  }

  #count({ user }: Task, change: 1 | -1): void {
    const count = (this.#owners.get(user) ?? 0) + change;
    if (count > 0) this.#owners.set(user, count);
    else this.#owners.delete(user);
    this.#followedDatasets = undefined;
  }
}
