import type Broker from 'kafkajs/src/broker';
import type { TopicPartition } from '#common';
import type { Message, MessageBatch } from '../batches/decode-batch.js';
import { exchange, NONE, supports, type AnswerReader, type Api, type RequestWriter } from './wire.js';

const FETCH: Api = { apiKey: 1, apiVersion: 11, apiName: 'Fetch' };
/** Kafka 3.1 and later can fetch by topic id. */
const FETCH_BY_ID: Api = { ...FETCH, apiVersion: 13, isFlexible: true };

interface AbortedTransaction {
  readonly producer: string;
  readonly offset: number;
}

export interface FetchedPartition extends TopicPartition {
  readonly error?: Error;
  readonly logStart: number;
  /** Every transaction before this offset has ended. */
  readonly stableEnd: number;
  readonly logEnd: number;
  readonly aborted: readonly AbortedTransaction[];
  readonly bytes: Buffer;
}

export interface FetchOptions {
  readonly maxBytes: number;
  readonly waitMs?: number;
  readonly seesUncommitted?: boolean;
}

interface FetchTarget extends TopicPartition {
  readonly offset: number;
  /** The limit for this partition. If it is absent, only the whole answer is limited. */
  readonly maxBytes?: number;
  /** If the id and epoch are given, the broker refuses the fetch once the topic or its leader has been replaced. */
  readonly topicId?: string;
  readonly leaderEpoch?: number;
}

function writeRequest(
  writer: RequestWriter,
  targets: readonly FetchTarget[],
  options: FetchOptions,
  byId: boolean,
): void {
  const { maxBytes, waitMs = 0, seesUncommitted } = options;
  // The client is no replica, waits for at least one byte, and opens no fetch session.
  writer.int32(NONE).int32(waitMs).int32(1).int32(maxBytes);
  writer.int8(seesUncommitted ? 0 : 1);
  writer.int32(0).int32(NONE);
  writer.structures(targets, (target) => {
    if (byId) writer.uuid(target.topicId as string);
    else writer.string(target.topic);
    writer.structures([target], ({ partition, leaderEpoch = NONE, offset }) => {
      writer.int32(partition).int32(leaderEpoch).int64(offset);
      // Only replicas state their last fetched epoch and their log's start.
      if (byId) writer.int32(NONE);
      writer.int64(NONE).int32(target.maxBytes ?? maxBytes);
    });
  });
  // The request has no forgotten topics and no rack.
  writer.structures([]).string('');
}

function readPartition(reader: AnswerReader, topic: string): FetchedPartition {
  const partition = reader.int32();
  const error = reader.error();
  const logEnd = reader.offset();
  const stableEnd = reader.offset();
  const logStart = reader.offset();
  const aborted = reader.structures(() => ({ producer: String(reader.int64()), offset: reader.offset() }));
  reader.int32(); // The preferred replica.
  return { topic, partition, error, logStart, stableEnd, logEnd, aborted, bytes: reader.bytes() };
}

/** Sends one Fetch request. Unlike kafkajs's, it keeps each partition's error and the bounds of the batches. */
export function fetchPartitions(
  broker: Broker,
  targets: readonly FetchTarget[],
  options: FetchOptions,
): Promise<FetchedPartition[]> {
  const byId = targets.every(({ topicId }) => topicId !== undefined) && supports(broker, FETCH_BY_ID);
  const names = new Map(byId ? targets.map(({ topicId, topic }) => [topicId, topic]) : []);
  const readAnswer = (reader: AnswerReader): FetchedPartition[] => {
    const error = reader.error();
    if (error) throw error;
    reader.int32(); // The session.
    const topics = reader.structures(() => {
      const topic = byId ? (names.get(reader.uuid()) ?? '') : reader.string();
      return reader.structures(() => readPartition(reader, topic));
    });
    return topics.flat();
  };
  const api = byId ? FETCH_BY_ID : FETCH;
  return exchange(broker, api, (writer) => writeRequest(writer, targets, options, byId), readAnswer);
}

/**
 * Returns the messages from an offset on, without those of aborted transactions. kafkajs's own filter lets aborted
 * messages through when transactions overlap, or when a key looks like a marker.
 */
export function committedMessages(
  batches: readonly MessageBatch[],
  aborted: readonly AbortedTransaction[],
  fromOffset: number,
): Message[] {
  const upcoming = aborted.toSorted((a, b) => b.offset - a.offset);
  const aborting = new Set<string | undefined>();
  const committed: Message[] = [];
  for (const { end, producer, outcome, messages } of batches) {
    while ((upcoming.at(-1)?.offset ?? Infinity) < end) aborting.add(upcoming.pop()?.producer);
    if (outcome === 'abort') aborting.delete(producer);
    if (aborting.has(producer)) continue;
    for (const message of messages) if (message.offset >= fromOffset) committed.push(message);
  }
  return committed;
}
