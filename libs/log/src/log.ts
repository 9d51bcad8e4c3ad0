import type { Retention, TopicPartition } from '#common';

/** An idempotency key is remembered for so many seconds, unless so many newer keys of its topic have pushed it out. */
export const IDEMPOTENCY = { seconds: 24 * 3600, keysPerTopic: 100_000 };

/** Any process may append to a topic with this prefix. Each partition of any other topic is written by one claim. */
export const STREAM_PREFIX = 'stream.';

/** Whether a topic holds results. It then has one partition, and on Kafka is a cheap logical topic in shared ones. */
export function isOfResults(topic: string): boolean {
  return topic.startsWith('results.');
}

/** Names a topic at a site, which is a list of brokers as in "host:port,host:port". No site means the hub's brokers. */
export function atSite(name: string, site: string | undefined): string {
  return site === undefined ? name : `${name}@${site}`;
}

export function splitSite(topic: string): { name: string; site?: string } {
  const at = topic.indexOf('@');
  return at < 0 ? { name: topic } : { name: topic.slice(0, at), site: topic.slice(at + 1) };
}

export type TopicSpec =
  | { readonly kind: 'records'; readonly partitions: number; readonly retention: Retention }
  /** A plain topic has ordinary Kafka messages, for other people's clients. */
  | { readonly kind: 'plain'; readonly retention: Retention }
  | { readonly kind: 'checkpoint' };

/** A stored record, which holds the `count` items from the position `first` on. Positions count items from 0. */
export interface LogRecord {
  readonly first: number;
  readonly count: number;
  readonly bytes: Buffer;
}

/** The range of positions that a partition stores. */
export interface Extent {
  /** The oldest position that is still stored. */
  readonly start: number;
  readonly end: number;
  /** The size of the records that are still stored. Only a topic of results reports it. */
  readonly bytes?: number;
  /** The record that closed the partition. It is set once nothing more will be written. */
  readonly closing?: Buffer;
}

export interface LogReadResult {
  /** The records in order. The first one holds the position that was asked for. */
  readonly records: readonly LogRecord[];
  /** The record that closed the partition, if nothing will follow these records. */
  readonly closing?: Buffer;
}

export interface Append {
  readonly records: readonly { readonly partition: number; readonly count: number; readonly bytes: Buffer }[];
  /** An idempotency key. An append that repeats a key stores nothing. */
  readonly key?: string;
}

export interface PlainMessage {
  readonly topic: string;
  readonly key?: string;
  readonly value: Buffer;
  readonly headers: Record<string, string>;
}

/** Changes to a checkpoint's entries. `undefined` removes an entry. */
export type StateChanges = ReadonlyMap<string, Buffer | undefined>;

export interface Commit {
  /** The records for the partitions that this claim writes. A record with a count of 0 closes its partition. */
  readonly outputs: readonly (TopicPartition & LogRecord)[];
  /** The appends by stream. Commits must list shared streams in the same order. An ended stream throws TopicEnded. */
  readonly appends?: ReadonlyMap<string, Append['records']>;
  /** For each stream, where its partition 0 must end before the append, or else the commit throws PositionConflict. */
  readonly expectedEnds?: ReadonlyMap<string, number>;
  readonly messages?: readonly PlainMessage[];
  readonly state: StateChanges;
  /** The changes to the further checkpoints that the claim has joined, by checkpoint. */
  readonly joined?: ReadonlyMap<string, StateChanges>;
}

/** The right to write a checkpoint and its outputs, until someone claims the checkpoint again. */
export interface Claim {
  /** The checkpoint's entries at the time of the claim. */
  readonly saved: ReadonlyMap<string, Buffer>;
  /** Stores all or nothing. After a failure the claim is spent, and only a new one can tell if the commit happened. */
  commit(commit: Commit): Promise<void>;
  release(): Promise<void>;
}

/**
 * A claim whose transactions can write further checkpoints of its site. A commit throws Fenced once the claim's own
 * checkpoint has been claimed again. Once someone else has claimed a joined one, a commit that writes it throws ClaimLost,
 * and any other commit may do so too.
 */
export interface HostClaim extends Claim {
  /**
   * Claims a further checkpoint as `Log.claim` does, and returns its entries. If that fails, this claim stays valid.
   * The call may be repeated, and may run during a commit.
   */
  join(checkpoint: string, generation: number): Promise<Claim['saved']>;
  /** Gives up a joined checkpoint, so that its next claim won't fence this one. It can fail as a commit can. */
  leave(checkpoint: string): Promise<void>;
}

/** The durable log. A write survives a crash once its call has resolved. It is a class so that Nest can inject it. */
export abstract class Log {
  /** Creates the topic, or updates its retention. */
  abstract ensureTopic(topic: string, spec: TopicSpec): Promise<void>;
  abstract deleteTopic(topic: string): Promise<void>;
  /** Stores all or nothing, and returns the number of items. For a repeated key, that is the first append's number. */
  abstract append(topic: string, append: Append): Promise<number>;
  /** Closes all of a stream's partitions. */
  abstract end(topic: string): Promise<void>;
  abstract extent(partition: TopicPartition): Promise<Extent>;
  /** Reads a few megabytes at most. With `waitUntil`, it waits for something to read until that signal is aborted. */
  abstract read(partition: TopicPartition, position: number, waitUntil?: AbortSignal): Promise<LogReadResult>;
  /** Fences the checkpoint's earlier claims. Throws Fenced if one had a higher generation. */
  abstract claim(checkpoint: string, generation: number): Promise<HostClaim>;
  /** Reads a checkpoint's committed entries without claiming it. */
  abstract readCheckpoint(checkpoint: string): Promise<Claim['saved']>;
  /** The name by which Kafka's clients know a plain topic. The embedded log has no such topics, and gives undefined. */
  abstract plainName(topic: string): string | undefined;
  /** Throws if the log can't be reached. */
  abstract ping(): Promise<void>;
  abstract close(): Promise<void>;
}

/** The part of the log that a worker thread reads through its parent. */
export type LogReader = Pick<Log, 'read' | 'extent'>;
