import type { Retention, TopicPartition } from '#common';

/** A repeated key is recognized for this long, unless this many newer ones have pushed it out. */
export const IDEMPOTENCY = { seconds: 24 * 3600, keysPerTopic: 100_000 };

/** Anyone may append to a topic whose name starts so. Each partition of any other is written by one claim. */
export const STREAM_PREFIX = 'stream.';

/** A topic of results has one partition, and is cheap: it is a logical topic, and all of a site's share two Kafka topics. */
export function isOfResults(topic: string): boolean {
  return topic.startsWith('results.');
}

/** A site is a list of brokers, "host:port,host:port". A topic without one is on the hub's own. */
export function atSite(name: string, site: string | undefined): string {
  return site === undefined ? name : `${name}@${site}`;
}

export function splitSite(topic: string): { name: string; site?: string } {
  const at = topic.indexOf('@');
  return at < 0 ? { name: topic } : { name: topic.slice(0, at), site: topic.slice(at + 1) };
}

export type TopicSpec =
  | { readonly kind: 'records'; readonly partitions: number; readonly retention: Retention }
  /** Ordinary Kafka messages, for other people's clients. */
  | { readonly kind: 'plain'; readonly retention: Retention }
  | { readonly kind: 'checkpoint' };

/** Positions count items, from 0. A record holds the `count` items from `first` on. */
export interface LogRecord {
  readonly first: number;
  readonly count: number;
  readonly bytes: Buffer;
}

export interface Extent {
  /** The oldest position that is still stored. */
  readonly start: number;
  readonly end: number;
  /** The size of the records that are stored now. Only a topic of results has it. */
  readonly bytes?: number;
  /** Set once nothing more will come. */
  readonly closing?: Buffer;
}

export interface Reading {
  /** The first holds the position that was asked for. */
  readonly records: readonly LogRecord[];
  /** Set if nothing will follow these records. */
  readonly closing?: Buffer;
}

export interface Append {
  readonly records: readonly { readonly partition: number; readonly count: number; readonly bytes: Buffer }[];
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
  /** A record with a count of 0 closes its partition. */
  readonly outputs: readonly (TopicPartition & LogRecord)[];
  /** By stream. Commits that share streams must list them in the same order. Throws TopicEnded if one has ended. */
  readonly appends?: ReadonlyMap<string, Append['records']>;
  /** By stream, where its partition 0 must end before this commit's append. Otherwise the commit throws PositionConflict. */
  readonly expectedEnds?: ReadonlyMap<string, number>;
  readonly messages?: readonly PlainMessage[];
  readonly state: StateChanges;
  /** By checkpoint, for those that the claim has joined. */
  readonly joined?: ReadonlyMap<string, StateChanges>;
}

/** The right to write a checkpoint and its outputs, until someone claims the checkpoint again. */
export interface Claim {
  readonly saved: ReadonlyMap<string, Buffer>;
  /** All or nothing. After any failure the claim is spent, and only a new one can tell whether the commit happened. */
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
   * Claims a further checkpoint as `Log.claim` does, and returns its entries. If it throws, this claim goes on.
   * It may be repeated, and may run during a commit.
   */
  join(checkpoint: string, generation: number): Promise<Claim['saved']>;
  /** Gives up a joined checkpoint, so that its next claim leaves this one alone. It fails as a commit does. */
  leave(checkpoint: string): Promise<void>;
}

/** The durable log. What a call has resolved for survives a crash. A class, so that it can be injected by its type. */
export abstract class Log {
  /** Creates the topic, or updates its retention. */
  abstract ensureTopic(topic: string, spec: TopicSpec): Promise<void>;
  abstract deleteTopic(topic: string): Promise<void>;
  /** All or nothing. Returns the number of items; for a repeated key, that of the first time. */
  abstract append(topic: string, append: Append): Promise<number>;
  /** Closes all of a stream's partitions. */
  abstract end(topic: string): Promise<void>;
  abstract extent(partition: TopicPartition): Promise<Extent>;
  /** A few megabytes at most. With `waitUntil`, waits for something to read until that is aborted. */
  abstract read(partition: TopicPartition, position: number, waitUntil?: AbortSignal): Promise<Reading>;
  /** Fences the checkpoint's earlier claims. Throws Fenced if one had a higher generation. */
  abstract claim(checkpoint: string, generation: number): Promise<HostClaim>;
  /** A checkpoint's committed entries, for a reader that leaves its claim alone. */
  abstract readCheckpoint(checkpoint: string): Promise<Claim['saved']>;
  /** What Kafka's clients call a plain topic. Undefined if the log is no Kafka, and so has none. */
  abstract plainName(topic: string): string | undefined;
  /** Throws if the log can't be reached. */
  abstract ping(): Promise<void>;
  abstract close(): Promise<void>;
}

/** The part of the log that a worker thread reads through its parent. */
export type LogReader = Pick<Log, 'read' | 'extent'>;
