import { randomBytes } from 'node:crypto';
import { crc32c } from '@node-rs/crc32';
import type { Retention } from '#common';

/*
 * The results of all subscriptions share two compacted Kafka topics, in which each subscription has a logical topic.
 * The records topic has the records, and the pages of a tree that finds each logical topic's records by position. The
 * index topic has what readers start from: each logical topic's definition, and the top of its tree.
 */

export const RECORDS_TOPIC = 'results';
export const INDEX_TOPIC = 'results-index';
export const RESULTS_VERSION = 1;
export const RECORDS_PARTITIONS = 16;
export const PAGE_ENTRIES = 16;
const ID_BYTES = 9;

/** An entry of the tree. It describes a record, or a page together with all the records below that page. */
export type TreeEntry = readonly [
  first: number,
  count: number,
  bytes: number,
  /** The time at which the entry's first record was stored. */
  storedMs: number,
  /** For each Kafka message of the record or page, the offset of the batch that holds it. */
  ...offsets: number[],
];

/** A boundary between two records of a logical topic. */
export interface RecordBoundary {
  readonly position: number;
  /** The size of all records before the boundary. */
  readonly bytes: number;
}

export interface LogicalTopic {
  readonly version: number;
  /** A random id, which tells the topic from an earlier one of the same name. */
  readonly id: string;
  readonly retention: Retention;
}

/** The part of a tree that changes with every commit. */
export interface TreeHead {
  /** The position of the first record that the topic ever had. */
  readonly base: number;
  readonly end: RecordBoundary;
  /** The entries of the latest records, which are in no page yet. */
  readonly records: readonly TreeEntry[];
  /** The record that closed the topic, as base64. */
  readonly closing?: string;
}

/** The kinds of values in the index, which are JSON under keys like `head/ID`. Each kind has one writer at a time. */
export interface IndexValues {
  /** A logical topic's definition, under its name. The next three kinds are under the definition's id. */
  readonly topic: LogicalTopic;
  readonly head: TreeHead;
  /** The entries of the pages that have no parent yet, lowest level first. They change less often than the head. */
  readonly pages: readonly (readonly TreeEntry[])[];
  /** The boundary up to which retention has removed the records. */
  readonly start: RecordBoundary;
  /** `migrated/all` on the hub's own brokers says that all sites' results have moved into the shared topics. */
  readonly migrated: true;
}

export type IndexKind = keyof IndexValues;
export type IndexKey<Kind extends IndexKind = IndexKind> = `${Kind}/${string}`;

/** The names or ids in those index keys that are of one kind. */
export function namesOfKind(kind: IndexKind, keys: Iterable<string>): string[] {
  return [...keys].flatMap((key) => (key.startsWith(`${kind}/`) ? key.slice(kind.length + 1) : []));
}

export function newDefinition(retention: Retention): LogicalTopic {
  return { version: RESULTS_VERSION, id: randomBytes(ID_BYTES).toString('base64url'), retention };
}

export function partitionOf(id: string): number {
  return crc32c(id) % RECORDS_PARTITIONS;
}

/** The key of a message in the records topic. Records have level 0, their pages level 1, and so on. */
export function messageKey(id: string, level: number, first: number, chunk: number): string {
  return `${id}/${level}/${first}/${chunk}`;
}
