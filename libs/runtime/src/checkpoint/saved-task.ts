import type { Problem } from '#operators';
import type { Progress } from '#records';
import type { Member } from '../assignment.js';

/** A member's entry in a checkpoint. */
export interface SavedTask {
  /** It is at the position of this shared cursor; without one, at `position`. */
  cursor?: number;
  position: number;
  emitted: number;
  /** Items that retention removed before it read them. */
  expired: number;
  /** When it last read an item, and wrote a result. Its cursor keeps the first up to date in the checkpoint. */
  readMs?: number;
  emittedMs?: number;
  /** The time that its query has computed for. */
  busyMs?: number;
  isOnFallback?: boolean;
  /** Where a subscription changed between its query and its fallback. */
  switches?: string[];
  /** Those of the part of a subscription's query that runs on another peer. */
  upstreamProblems?: readonly Problem[];
  /** How many of the stream's paths a flow has passed on. */
  sentPaths?: number;
  /** Of a subscription's several streams, those that have ended, and the items that retention took from the further ones. */
  endedStreams?: number[];
  expiredOnSides?: number;
  /** Why it has stopped at `position`. It keeps its state and its output stays open, so that it can go on. */
  failure?: string;
  /** Set by the supervisor when it leaves out the state of a member that has failed, to the memory which that stands for. */
  unloadedBytes?: number;
  /** Set if it goes on with the results of a query that it has replaced. A restored catalogue that lacks it finds it by this. */
  successor?: { readonly results: string; readonly serial: number };
  /** Set once its output is closed. */
  last?: Progress;
}

export function taskKey(task: string): string {
  return `task/${task}`;
}

export function statePrefix(member: string): string {
  return `state/${member}/`;
}

/** The task that reads one of a subscription's further streams. */
export function sideTaskId(member: string, scan: number): string {
  return `${member}+${scan}`;
}

/** The member whose task or state an entry holds; undefined for an entry of the whole pipeline. */
export function memberOfKey(key: string): string | undefined {
  return /^(?:task|state)\/([^/+]+)/.exec(key)?.[1];
}

export function initialTask(member: Member, partition: number): SavedTask {
  const isSuccessor = member.kind === 'subscription' && member.succession !== undefined;
  const successor = isSuccessor ? { results: member.output, serial: member.serial } : undefined;
  return { position: member.starts[partition], emitted: 0, expired: 0, successor };
}

/** A task's entry is not saved each time that its cursor moves. `entryOf` gives the value of one of the checkpoint's entries. */
export function upToDate(saved: SavedTask, entryOf: (key: string) => number | undefined): SavedTask {
  const position = saved.cursor === undefined ? undefined : entryOf(`cursor/${saved.cursor}`);
  if (position === undefined || position === saved.position) return saved;
  return { ...saved, position, readMs: entryOf(`moved/${saved.cursor}`) };
}
