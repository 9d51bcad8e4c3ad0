import type { QueryProblem } from '#operators';
import type { MemberProgress } from '#records';
import type { Member } from '../assignment.js';

/** A task's entry in a checkpoint. The names of the properties are stored. */
export interface SavedTask {
  /** The id of the shared cursor whose position the task has. Without one, the task is at `position`. */
  cursor?: number;
  position: number;
  emitted: number;
  /** The number of items that retention removed before the task read them. */
  expired: number;
  /** When the task last read an item and last wrote a result. Its cursor's entry may have a later time of reading. */
  readMs?: number;
  emittedMs?: number;
  busyMs?: number;
  isOnFallback?: boolean;
  /** Notes for the owner on where the subscription switched between its query and its fallback. */
  switches?: string[];
  /** The problems met by the part of the subscription's query that runs on another peer. */
  upstreamProblems?: readonly QueryProblem[];
  /** How many of the stream's paths a flow has passed on. */
  sentPaths?: number;
  /** For a subscription with several streams: the scans that have ended, and the side inputs' expired items. */
  endedStreams?: number[];
  expiredOnSides?: number;
  /** Why the task has stopped at `position`. Its state is kept and its output stays open, so it can be resumed. */
  failure?: string;
  /** The memory that a failed member's state would take. The supervisor sets this instead of loading the state. */
  unloadedBytes?: number;
  /** Set if the subscription continues the results of one that it replaced, so a restored metastore can find it. */
  successor?: { readonly results: string; readonly serial: number };
  /** The final progress, which is set when the task's output is closed. */
  last?: MemberProgress;
}

export function taskKey(task: string): string {
  return `task/${task}`;
}

export function statePrefix(member: string): string {
  return `state/${member}/`;
}

/** The id of the task that reads one of a subscription's side inputs. */
export function sideTaskId(member: string, scan: number): string {
  return `${member}+${scan}`;
}

/** The member whose task or state an entry holds. Undefined for an entry of the whole pipeline. */
export function memberOfKey(key: string): string | undefined {
  return /^(?:task|state)\/([^/+]+)/.exec(key)?.[1];
}

export function initialTask(member: Member, partition: number): SavedTask {
  const isSuccessor = member.kind === 'subscription' && member.succession !== undefined;
  const successor = isSuccessor ? { results: member.output, serial: member.serial } : undefined;
  return { position: member.starts[partition], emitted: 0, expired: 0, successor };
}

/** Gives a saved task the position of its cursor, since a task is not saved each time that its cursor moves. */
export function upToDate(saved: SavedTask, entryOf: (key: string) => number | undefined): SavedTask {
  const position = saved.cursor === undefined ? undefined : entryOf(`cursor/${saved.cursor}`);
  if (position === undefined || position === saved.position) return saved;
  return { ...saved, position, readMs: entryOf(`moved/${saved.cursor}`) };
}
