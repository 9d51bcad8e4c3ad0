import type { MessageSettings, Part } from '#formats';
import type { Checkpoint } from '#runtime';
import type { Reject } from '#records';
import type { Reach } from '../reach.js';

export type Fault = Pick<Reject, 'position' | 'reason' | 'bytes'>;

/** What a feed brings at one time. It is committed together with the entries that the feed has set before it. */
export interface SourceBatch {
  readonly parts?: readonly Part[];
  /** How many rows of the first part were brought before. */
  readonly skipped?: number;
  readonly faults?: readonly Fault[];
  readonly lag?: number;
  /** What is amiss at present. They replace those of the haul before. */
  readonly cautions?: readonly string[];
}

/** A feed is a generator of hauls. If it throws, it starts again from the last commit. */
export interface FeedContext {
  readonly checkpoint: Checkpoint;
  readonly reading: MessageSettings;
  readonly reach: Reach;
  readonly stop: AbortSignal;
}
