import type { Payload } from '../queries/payload.js';
import type { Task } from '../queries/tasks/task.js';
import type { Move } from '../services.js';

/** A member may take this long for one record of a shared pipeline. */
export const RECORD_MS_MAX = 150;
/** A member that holds more has a pipeline of its own, since loading its state would hold up the others. */
export const SHARED_MEMORY_BYTES_MAX = 32 * 2 ** 20;

export const REASONS = {
  time: `it has taken more than ${RECORD_MS_MAX} ms, or written very much, for one batch of items`,
  owner: "its owner's subscriptions have together taken more than their share of the time",
  memory: `it holds more than ${SHARED_MEMORY_BYTES_MAX / 2 ** 20} MB of state`,
  crash: 'the thread that ran it has run out of memory, or has hung',
};

/** The time of some work, and the time that storing its results and state will take. */
export interface Cost {
  readonly busyMs: number;
  readonly writingMs: number;
}

export type Departure = Omit<Move, 'member'>;

/** How a pipeline keeps its members from holding each other up, and which of them belong in another pipeline. */
export interface Policy {
  /** After so much work, a member's state is measured at once, and not only at the commit. */
  readonly measureAfterMs: number;
  /** Told of each member that comes (1) or goes (-1). */
  count(member: Task, change: 1 | -1): void;
  /** The position up to which a record is run in one go, from `first` on. */
  sliceEnd(record: Payload, first: number): number;
  /** Where a member must go before it does any more work. */
  objection(member: Task): Departure | undefined;
  /** The cost at which a member's work on these items is interrupted and undone. */
  limitMs(member: Task, payload: Payload | undefined): number;
  /** Where an interrupted member goes. Without a place, it tries again here. */
  noteInterruption(member: Task, payload: Payload | undefined, limitMs: number): Departure | undefined;
  /** What one member's work on a record or slice has cost. */
  noteWork(member: Task, cost: Cost): void;
  /** All members have had this slice. */
  noteSlice(slice: Payload, isEndOfRecord: boolean): void;
  /** Those that leave with the next commit. `isCaughtUp`: there is nothing left to read for now. */
  departures(members: Iterable<Task>, isCaughtUp: boolean): Map<Task, Departure>;
}
