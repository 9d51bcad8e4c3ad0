import type Broker from 'kafkajs/src/broker';
import Decoder from 'kafkajs/src/protocol/decoder';
import { createErrorFromCode } from 'kafkajs/src/protocol/error';
import decodeRecords from 'kafkajs/src/protocol/recordBatch/v0/decoder';
import fetchRequest from 'kafkajs/src/protocol/requests/fetch/v11/request';
import type { Partition } from '../log.js';

/** A batch starts with its offset and its length. */
const BATCH_PREFIX_BYTES = 12;
const COMMIT_MARKER = 1;

export interface Message {
  readonly offset: number;
  readonly key: Buffer | null;
  readonly value: Buffer | null;
  readonly headers: Record<string, Buffer | undefined>;
}

export interface MessageBatch {
  /** The offset after it. Compaction may have left it without messages. */
  readonly end: number;
  /** Absent outside a transaction. */
  readonly producer?: string;
  /** Set on the marker that ends the producer's transaction. */
  readonly outcome?: 'commit' | 'abort';
  readonly messages: readonly Message[];
}

export interface AbortedTransaction {
  readonly producer: string;
  readonly offset: number;
}

export interface Fetched extends Partition {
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

function readPartition(decoder: Decoder, topic: string): Fetched {
  const readOffset = (): number => Number(decoder.readInt64().toString());
  const [partition, code] = [decoder.readInt32(), decoder.readInt16()];
  const [logEnd, stableEnd, logStart] = [readOffset(), readOffset(), readOffset()];
  const aborted = decoder.readArray(() => ({ producer: decoder.readInt64().toString(), offset: readOffset() }));
  decoder.readInt32(); // The preferred replica.
  return {
    topic,
    partition,
    error: code === 0 ? undefined : createErrorFromCode(code),
    logStart,
    stableEnd,
    logEnd,
    aborted,
    bytes: decoder.readBytes() ?? Buffer.alloc(0),
  };
}

/** Unlike kafkajs's own fetch, it keeps errors by partition and the bounds of batches. */
export async function fetchPartitions(
  broker: Broker,
  targets: readonly (Partition & { readonly offset: number })[],
  { maxBytes, waitMs = 0, seesUncommitted }: FetchOptions,
): Promise<Fetched[]> {
  const topics = targets.map(({ topic, partition, offset }) => ({
    topic,
    partitions: [{ partition, fetchOffset: offset, maxBytes }],
  }));
  const request = fetchRequest({
    replicaId: -1,
    maxWaitTime: waitMs,
    minBytes: 1,
    maxBytes,
    isolationLevel: seesUncommitted ? 0 : 1,
    topics,
  });
  const decode = (raw: Buffer): Promise<{ clientSideThrottleTime: number; partitions: Fetched[] }> => {
    const decoder = new Decoder(raw);
    const [clientSideThrottleTime, code] = [decoder.readInt32(), decoder.readInt16(), decoder.readInt32()];
    if (code !== 0) return Promise.reject(createErrorFromCode(code));
    const partitions = decoder.readArray(() => {
      const topic = decoder.readString();
      return decoder.readArray(() => readPartition(decoder, topic));
    });
    return Promise.resolve({ clientSideThrottleTime, partitions: partitions.flat() });
  };
  return (await broker.connectionPool.send({ request, response: { decode, parse: (data) => data } })).partitions;
}

/** The whole batches; a fetch may end in the middle of one. */
export function splitBatches(bytes: Buffer): Buffer[] {
  const batches: Buffer[] = [];
  for (let at = 0; at + BATCH_PREFIX_BYTES <= bytes.length;) {
    const end = at + BATCH_PREFIX_BYTES + bytes.readUInt32BE(at + 8);
    if (end > bytes.length) break;
    batches.push(bytes.subarray(at, (at = end)));
  }
  return batches;
}

export async function decodeBatch(bytes: Buffer): Promise<MessageBatch> {
  const { firstOffset, lastOffsetDelta, producerId, inTransaction, isControlBatch, records } = await decodeRecords(
    new Decoder(bytes),
  );
  const marker = isControlBatch ? records[0]?.key?.readInt16BE(2) : undefined;
  return {
    end: Number(firstOffset) + lastOffsetDelta + 1,
    producer: inTransaction ? producerId : undefined,
    outcome: marker === undefined ? undefined : marker === COMMIT_MARKER ? 'commit' : 'abort',
    messages: isControlBatch
      ? []
      : records.map(({ offset, key, value, headers }) => ({ offset: Number(offset), key, value, headers })),
  };
}

export function decodeBatches(bytes: Buffer): Promise<MessageBatch[]> {
  return Promise.all(splitBatches(bytes).map(decodeBatch));
}

/** kafkajs's own filter lets aborted messages through when transactions overlap, or when a key looks like a marker. */
export function committedMessages(batches: readonly MessageBatch[], aborted: readonly AbortedTransaction[]): Message[] {
  const upcoming = aborted.toSorted((a, b) => b.offset - a.offset);
  const aborting = new Set<string | undefined>();
  return batches.flatMap(({ end, producer, outcome, messages }) => {
    while ((upcoming.at(-1)?.offset ?? Infinity) < end) aborting.add(upcoming.pop()?.producer);
    if (outcome === 'abort') aborting.delete(producer);
    return aborting.has(producer) ? [] : messages;
  });
}
