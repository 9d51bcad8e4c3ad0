import type { Payload } from '../../reading/payload.js';
import type { MemberMove } from '../../services.js';
import type { Task } from '../tasks/task.js';

/** What some work has cost: the time spent computing, and the time that storing its results and state will take. */
export interface WorkCost {
  readonly busyMs: number;
  readonly writingMs: number;
}

/** The pipeline that a member has to move to, and why. */
export type Departure = Omit<MemberMove, 'member'>;

/** Decides how a pipeline keeps its members from holding each other up, and which must move to another pipeline. */
export interface IsolationPolicy {
  /** After this much work, a member's state is measured at once instead of at the commit. */
  readonly measureAfterMs: number;
  /** Is called for each member that joins (1) or leaves (-1) the pipeline. */
  count(member: Task, change: 1 | -1): void;
  /** The end of the slice of a record that starts at `first`. Without this, records are run whole. */
  sliceEnd?(record: Payload, first: number): number;
  /** Returns where a member must move before it does any more work, or undefined if it may stay. */
  requiredMove?(member: Task): Departure | undefined;
  /** The cost at which a member's work on these items is interrupted and undone. */
  limitMs(member: Task, payload: Payload | undefined): number;
  /** Returns where an interrupted member must move, or undefined if it is to try again here. */
  noteInterruption(member: Task, payload: Payload | undefined, limitMs: number): Departure | undefined;
  /** Records what one member's work on a record or slice has cost. */
  noteWork(member: Task, cost: WorkCost): void;
  /** Is called once all members have run on a slice. */
  noteSlice(slice: Payload, isEndOfRecord: boolean): void;
  /** Returns the members that leave with the next commit. `isCaughtUp` says that nothing is left to read now. */
  departures(members: Iterable<Task>, isCaughtUp: boolean): Map<Task, Departure>;
}
