import type { Append } from '#log';
import type { Wanted } from '#formats';
import type { Membership } from './assignment.js';
import type { StepCommit, StepReport } from './services.js';

/** What a step of a processor has to store and to report. */
export type Writes = Pick<StepCommit, 'outputs' | 'state' | 'moves' | 'closed'> & {
  readonly report: Omit<StepReport, 'connectors'>;
};

/** The middle of a pipeline: one partition's queries, or the merger of several partitions' results. */
export interface Processor {
  /** When it next has work, unless it wakes the pipeline before. */
  readonly dueMs: number;
  /** The fields that its live queries read of the stream. */
  readonly wanted?: Wanted;
  /** Takes up new members and drops old ones. */
  follow(membership: Membership): Promise<void>;
  /**
   * Runs the live queries on the records that this step appends to a stream. Returns where the stream must end for that
   * to be right; undefined if they will read the records from the log instead. `settled` waits for the earlier commits.
   */
  takeAppend?(topic: string, records: Append['records'], settled: Promise<void>): Promise<number | undefined>;
  /** Reads and computes for one step. With `keepsWatch`, reads go on waiting in the background afterwards. */
  run(keepsWatch: boolean, commitMs: number): Promise<void>;
  /** Undefined if there is nothing to store or to report. */
  takeWrites(): Promise<Writes | undefined>;
  /** If it writes these results itself, the position after those that it has handed over for a commit. */
  endOfResults?(topic: string): number | undefined;
  close(): void;
}
