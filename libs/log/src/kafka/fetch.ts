import type Broker from 'kafkajs/src/broker';
import Decoder from 'kafkajs/src/protocol/decoder';
import Encoder from 'kafkajs/src/protocol/encoder';
import { createErrorFromCode } from 'kafkajs/src/protocol/error';
import type { Partition } from '../log.js';
import type { Message, MessageBatch } from './decode-batch.js';

const FETCH = { apiKey: 1, apiVersion: 11, apiName: 'Fetch' };
const NONE = -1;
const NO_BYTES = Buffer.alloc(0);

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

/** Without `maxBytes`, only the whole answer is limited. */
type Target = Partition & { readonly offset: number; readonly maxBytes?: number };

function encodeRequest(targets: readonly Target[], { maxBytes, waitMs = 0, seesUncommitted }: FetchOptions): Encoder {
  const [replica, minBytes, session, sessionEpoch, leaderEpoch, logStart] = [NONE, 1, 0, NONE, NONE, NONE];
  const encoder = new Encoder().writeInt32(replica).writeInt32(waitMs).writeInt32(minBytes).writeInt32(maxBytes);
  encoder
    .writeInt8(seesUncommitted ? 0 : 1)
    .writeInt32(session)
    .writeInt32(sessionEpoch)
    .writeInt32(targets.length);
  const writeOffset = (offset: number): Encoder =>
    encoder.writeInt32(Math.floor(offset / 2 ** 32)).writeInt32(offset | 0);
  for (const target of targets) {
    encoder.writeString(target.topic).writeInt32(1).writeInt32(target.partition).writeInt32(leaderEpoch);
    writeOffset(target.offset);
    writeOffset(logStart).writeInt32(target.maxBytes ?? maxBytes);
  }
  // It forgets no topics, and has no rack.
  return encoder.writeInt32(0).writeString('');
}

function readPartition(decoder: Decoder, topic: string): Fetched {
  const readOffset = (): number => decoder.readInt32() * 2 ** 32 + (decoder.readInt32() >>> 0);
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
    bytes: decoder.readBytes() ?? NO_BYTES,
  };
}

/** Unlike kafkajs's own fetch, it keeps errors by partition and the bounds of batches. */
export async function fetchPartitions(
  broker: Broker,
  targets: readonly Target[],
  options: FetchOptions,
): Promise<Fetched[]> {
  const request = { ...FETCH, encode: () => encodeRequest(targets, options) };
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

/** kafkajs's own filter lets aborted messages through when transactions overlap, or when a key looks like a marker. */
export function committedMessages(
  batches: readonly MessageBatch[],
  aborted: readonly AbortedTransaction[],
  fromOffset: number,
): Message[] {
  const upcoming = aborted.toSorted((a, b) => b.offset - a.offset);
  const [aborting, committed] = [new Set<string | undefined>(), [] as Message[]];
  for (const { end, producer, outcome, messages } of batches) {
    while ((upcoming.at(-1)?.offset ?? Infinity) < end) aborting.add(upcoming.pop()?.producer);
    if (outcome === 'abort') aborting.delete(producer);
    if (aborting.has(producer)) continue;
    for (const message of messages) if (message.offset >= fromOffset) committed.push(message);
  }
  return committed;
}
