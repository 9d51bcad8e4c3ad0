import type { PluginHost, Preference, Traffic } from '#plan';
import type { Progress } from '#records';
import type { Membership } from './assignment.js';

/** Where a member's plugins run. */
export type HostFor = (prefer: Preference | undefined) => PluginHost;

/** The unit of commit. After a failed step it is spent: its memory may be ahead of its checkpoint. */
export interface Pipeline {
  /** Items read since it was opened. */
  readonly itemsRead: number;
  /** Where in its source the slowest member that is being run is. */
  readonly position?: number;
  /** The time that it has spent computing. */
  readonly busyMs: number;
  /**
   * Follows the membership, reads what there is, and commits outputs, state and positions together. With
   * `waitUntil`, it waits for something to read until that is aborted. Returns whether it did anything.
   */
  step(membership: Membership, waitUntil?: AbortSignal): Promise<boolean>;
  /** By member, for those that changed since the last call. It gives none while a step has work that is not committed. */
  takeProgress(): Map<string, Progress>;
  /** By flow, what it has read since the last call. */
  takeTraffic(): Map<string, Traffic>;
  release(): Promise<void>;
}
