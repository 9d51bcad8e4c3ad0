import type { Wanted } from '#formats';
import type { Append } from '#log';
import type { Awaitable } from '#operators';
import type { Membership } from '../assignment.js';
import type { StepCommit, StepReport } from '../services.js';

/** What a step of a processor has to store and to report. */
export type StepWrites = Pick<StepCommit, 'outputs' | 'state' | 'moves' | 'closed'> & {
  readonly report: Omit<StepReport, 'connectors'>;
};

/** The middle of a pipeline: one partition's queries, or the merger of several partitions' results. */
export interface Processor {
  /** The time at which the processor next has work, unless it wakes the pipeline earlier. */
  readonly dueMs: number;
  /** The fields of the stream that the live queries read. */
  readonly wanted?: Wanted;
  /** Adds new members and drops removed ones. */
  follow(membership: Membership): Awaitable<void>;
  /**
   * Runs the live queries on records that this step appends to a stream. Returns the end that the stream must have
   * before the append, or undefined if the queries will read the records from the log. `settled` awaits earlier
   * commits.
   */
  takeAppend?(topic: string, records: Append['records'], settled: Promise<void>): Promise<number | undefined>;
  /** Reads and computes for one step. With `keepsWatch`, reads go on waiting in the background afterwards. */
  run(keepsWatch: boolean, commitMs: number): Promise<void>;
  /** Returns undefined if there is nothing to store or to report. */
  takeWrites(): Awaitable<StepWrites | undefined>;
  /** The position after the results that it has handed over for a commit, if the processor writes this topic. */
  endOfResults?(topic: string): number | undefined;
  close(): void;
}
