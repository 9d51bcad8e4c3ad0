import { randomBytes } from 'node:crypto';
import { crc32c } from '@node-rs/crc32';
import type { Retention } from '#common';

/*
 * How the results of all subscriptions share two compacted topics. One has the records, and the pages of a tree over each
 * logical topic's records. The other, the index, has what readers start from: each logical topic's definition and its tree's top.
 */

export const RECORDS_TOPIC = 'results';
export const INDEX_TOPIC = 'results-index';
export const RESULTS_VERSION = 1;
export const RECORDS_PARTITIONS = 16;
export const PAGE_ENTRIES = 16;
const ID_BYTES = 9;

/** A record, or a page that stands for all the records below it. */
export type Entry = readonly [
  first: number,
  count: number,
  bytes: number,
  /** When its first record was stored. */
  storedMs: number,
  /** For each of its messages, where the batch that holds it starts. */
  ...offsets: number[],
];

/** A place between two records. */
export interface Mark {
  readonly position: number;
  /** The size of all records before it. */
  readonly bytes: number;
}

export interface Definition {
  readonly version: number;
  /** Tells a topic from an earlier one of the same name. */
  readonly id: string;
  readonly retention: Retention;
}

export interface Head {
  /** The position of the first record that the topic ever had. */
  readonly base: number;
  readonly end: Mark;
  /** The last records, which are in no page yet. */
  readonly records: readonly Entry[];
  /** As base64. */
  readonly closing?: string;
}

/** The index's values, as JSON, by the first part of their keys. Each kind has one writer at a time. */
export interface IndexValues {
  /** By name. The others are by id. */
  readonly topic: Definition;
  readonly head: Head;
  /** The pages that are in no page yet, lowest level first. They change less often than the head. */
  readonly pages: readonly (readonly Entry[])[];
  /** Up to where retention has removed the records. */
  readonly start: Mark;
  /** Under the name `all`, on the hub's own brokers: no site has a Kafka topic for one subscription's results any more. */
  readonly migrated: true;
}

export type IndexKind = keyof IndexValues;
export type IndexKey<Kind extends IndexKind = IndexKind> = `${Kind}/${string}`;

/** The names or ids in those index keys that are of one kind. */
export function namesOfKind(kind: IndexKind, keys: Iterable<string>): string[] {
  return [...keys].flatMap((key) => (key.startsWith(`${kind}/`) ? key.slice(kind.length + 1) : []));
}

export function newDefinition(retention: Retention): Definition {
  return { version: RESULTS_VERSION, id: randomBytes(ID_BYTES).toString('base64url'), retention };
}

export function partitionOf(id: string): number {
  return crc32c(id) % RECORDS_PARTITIONS;
}

/** The key of a message in the records' topic. Records have level 0, and their pages level 1. */
export function messageKey(id: string, level: number, first: number, piece: number): string {
  return `${id}/${level}/${first}/${piece}`;
}
