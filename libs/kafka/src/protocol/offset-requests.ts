import type Broker from 'kafkajs/src/broker';
import type { TopicPartition } from '#common';
import { byTopic, keyOf } from '../partitions.js';
import { exchange, NONE, type AnswerReader, type Api, type RequestWriter } from './wire.js';

/*
 * Requests for a partition's offsets. Unlike kafkajs's, they keep each partition's error, and can state the leader
 * epoch, so that a former leader refuses them. The answers are mapped by `keyOf` the partition.
 */

const LIST_OFFSETS: Api = { apiKey: 2, apiVersion: 5, apiName: 'ListOffsets' };
const OFFSET_FOR_LEADER_EPOCH: Api = { apiKey: 23, apiVersion: 3, apiName: 'OffsetForLeaderEpoch' };
/** How ListOffsets asks for each bound. Every transaction before the stable end has ended. */
const BOUNDS = {
  start: { timestamp: -2, isolation: 0 },
  end: { timestamp: -1, isolation: 0 },
  stableEnd: { timestamp: -1, isolation: 1 },
};

type OffsetTarget = TopicPartition & { readonly leaderEpoch?: number };

interface OffsetAnswer {
  readonly partition: number;
  readonly error?: Error;
  readonly offset: number;
  readonly epoch: number;
}

function writeTargets<Own extends OffsetTarget>(
  writer: RequestWriter,
  targets: readonly Own[],
  writeRest: (own: Own) => void,
): void {
  writer.structures([...byTopic(targets)], ([topic, ofTopic]) =>
    writer.string(topic).structures(ofTopic, (target) => {
      writer.int32(target.partition).int32(target.leaderEpoch ?? NONE);
      writeRest(target);
    }),
  );
}

function readAnswers(reader: AnswerReader, read: () => OffsetAnswer): Map<string, OffsetAnswer> {
  const answers = reader.structures(() => {
    const topic = reader.string();
    return reader.structures(() => ({ topic, ...read() }));
  });
  return new Map(answers.flat().map((answer) => [keyOf(answer), answer]));
}

export function listOffsets(
  broker: Broker,
  targets: readonly OffsetTarget[],
  bound: keyof typeof BOUNDS,
): Promise<Map<string, OffsetAnswer>> {
  const { timestamp, isolation } = BOUNDS[bound];
  return exchange(
    broker,
    LIST_OFFSETS,
    (writer) => writeTargets(writer.int32(NONE).int8(isolation), targets, () => writer.int64(timestamp)),
    (reader) =>
      readAnswers(reader, () => {
        const partition = reader.int32();
        const error = reader.error();
        reader.int64(); // The timestamp.
        return { partition, error, offset: reader.offset(), epoch: reader.int32() };
      }),
  );
}

/** Asks for each leader's latest epoch up to `epoch`, and where that epoch ends. Both are NONE if it can't tell. */
export function listEpochEnds(
  broker: Broker,
  targets: readonly (OffsetTarget & { readonly epoch: number })[],
): Promise<Map<string, OffsetAnswer>> {
  return exchange(
    broker,
    OFFSET_FOR_LEADER_EPOCH,
    (writer) => writeTargets(writer.int32(NONE), targets, ({ epoch }) => writer.int32(epoch)),
    (reader) =>
      readAnswers(reader, () => ({
        error: reader.error(),
        partition: reader.int32(),
        epoch: reader.int32(),
        offset: reader.offset(),
      })),
  );
}
