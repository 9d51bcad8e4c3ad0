import { RECORD_MS_MAX, SHARED_MEMORY_BYTES_MAX } from '../../isolation/limits.js';
import type { Payload } from '../../reading/payload.js';
import type { Task } from '../tasks/task.js';
import type { WorkCost, Departure, IsolationPolicy } from './policy.js';

/** The time that a slice of a record should take, and the time at which it is abandoned for smaller slices. */
const SLICE_MS = { aim: 50, most: 400 };
const SLICE_GROWTH_MAX = 4;
/** A slice that took too long is rerun in at least this many parts, since one item may cause the whole cost. */
const COSTLY_PARTS = 16;
/** Members count as cheap while no record takes longer than `recordMs`, and they use at most `share` of the time. */
const CHEAP = { recordMs: RECORD_MS_MAX / 2, share: 0.2 };
/** How long a member must stay cheap before it returns to the shared pipeline. This doubles with each isolation. */
const CALM_MS = { first: 5000, most: 600_000 };

/**
 * The policy of an isolated pipeline. It cuts records into slices, so that the pipeline soon commits, hears of a pause,
 * and yields to the other pipelines of its thread. It sends members back to the shared pipeline once they are cheap.
 */
export class IsolatedPolicy implements IsolationPolicy {
  /** State is measured after every slice, since the next slice's size depends on the whole cost of the last. */
  readonly measureAfterMs = 0;
  #sliceItems = 1;
  /** The ranges of positions whose slices took too long. */
  #costly: { readonly start: number; readonly end: number }[] = [];
  #sliceMs = 0;
  #recordMs = 0;
  /** The work that has been done since a record last took too long. */
  #calm = { sinceMs: 0, costMs: 0, records: 0 };

  /** `movesOf` gives how often a member has changed pipelines. */
  constructor(
    private readonly movesOf: (member: string) => number,
    private readonly nowMs: () => number,
  ) {
    this.#restartCalm();
  }

  count(): void {
    this.#restartCalm();
  }

  /** Only the stream's own records can be cut, since a flow's rows may stand for any of its items. */
  sliceEnd({ end, isOriginal }: Payload, first: number): number {
    if (!isOriginal) return end;
    const bounds = this.#costly
      .filter((range) => range.end > first)
      .map((range) =>
        range.start > first ? range.start : first + Math.ceil((range.end - range.start) / COSTLY_PARTS),
      );
    return Math.min(end, first + this.#sliceItems, ...bounds);
  }

  limitMs(_: Task, payload: Payload | undefined): number {
    return payload?.isOriginal && payload.length > 1 ? SLICE_MS.most : Infinity;
  }

  noteInterruption(_: Task, payload: Payload | undefined): undefined {
    if (payload) this.#costly.push({ start: payload.first, end: payload.end });
    return undefined;
  }

  noteWork(_: Task, { busyMs, writingMs }: WorkCost): void {
    this.#sliceMs += busyMs + writingMs;
  }

  noteSlice({ first, end }: Payload, isEndOfRecord: boolean): void {
    const fitting = Math.floor(((end - first) * SLICE_MS.aim) / this.#sliceMs) || 1;
    this.#sliceItems = Math.min(fitting, SLICE_GROWTH_MAX * this.#sliceItems, Number.MAX_SAFE_INTEGER);
    this.#recordMs += this.#sliceMs;
    this.#calm.costMs += this.#sliceMs;
    this.#sliceMs = 0;
    if (!isEndOfRecord) return;
    if (this.#recordMs > CHEAP.recordMs) this.#restartCalm();
    else this.#calm.records++;
    this.#recordMs = 0;
  }

  departures(members: Iterable<Task>, isCaughtUp: boolean): Map<Task, Departure> {
    if (isCaughtUp) this.#costly = [];
    const { sinceMs, costMs, records } = this.#calm;
    const calmMs = this.nowMs() - sinceMs;
    const isCheap = isCaughtUp && records > 0 && costMs <= CHEAP.share * calmMs;
    const mayReturn = (task: Task): boolean =>
      task.saved.last !== undefined ||
      (task.memoryBytes <= SHARED_MEMORY_BYTES_MAX / 2 &&
        (task.saved.failure !== undefined || (isCheap && calmMs >= this.#calmMsOf(task))));
    const returning = [...members].filter(mayReturn);
    if (!isCheap && calmMs > CALM_MS.most) this.#restartCalm();
    return new Map(returning.map((task) => [task, { to: 'shared' }]));
  }

  #calmMsOf({ id }: Task): number {
    return Math.min(CALM_MS.most, CALM_MS.first * 2 ** Math.floor(this.movesOf(id) / 2));
  }

  #restartCalm(): void {
    this.#calm = { sinceMs: this.nowMs(), costMs: 0, records: 0 };
  }
}
