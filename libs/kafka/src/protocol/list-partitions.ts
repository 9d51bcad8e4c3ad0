import type Broker from 'kafkajs/src/broker';
import type { TopicPartition } from '#common';
import { exchange, supports, type AnswerReader, type Api } from './wire.js';

const METADATA: Api = { apiKey: 3, apiVersion: 7, apiName: 'Metadata' };
/** Kafka 2.8 and later report topic ids. */
const METADATA_WITH_IDS: Api = { ...METADATA, apiVersion: 10, isFlexible: true };
const NO_ID = /^0+$/;

export interface ListedPartition extends TopicPartition {
  /** The topic's id, which changes when the topic is deleted and created again. Old brokers have no ids. */
  readonly topicId?: string;
  /** The leader's address, if it has a leader. */
  readonly leader?: string;
  /** The leader epoch rises with each change of leader. */
  readonly leaderEpoch: number;
}

function readAddress(reader: AnswerReader): [node: number, address: string] {
  const node = reader.int32();
  const address = `${reader.string()}:${reader.int32()}`;
  reader.string(); // The rack.
  return [node, address];
}

function readTopic(reader: AnswerReader, addresses: ReadonlyMap<number, string>, hasIds: boolean): ListedPartition[] {
  // Errors are skipped: a topic with an error has no partitions, and a partition's only says that it has no leader.
  reader.error();
  const topic = reader.string();
  const id = hasIds ? reader.uuid() : '0';
  const topicId = NO_ID.test(id) ? undefined : id;
  reader.skip(1); // Whether it is internal.
  const partitions = reader.structures(() => {
    reader.error();
    const partition = reader.int32();
    const leader = addresses.get(reader.int32());
    const leaderEpoch = reader.int32();
    // Skip the three lists of replicas: all, those in sync, and those offline.
    for (let list = 0; list < 3; list++) reader.skipInt32s();
    return { topic, topicId, partition, leader, leaderEpoch };
  });
  if (hasIds) reader.int32(); // The authorized operations.
  return partitions;
}

/** Lists all partitions that the login may see. Unlike kafkajs's request, it accepts a partition without a leader. */
export function listPartitions(broker: Broker): Promise<ListedPartition[]> {
  const hasIds = supports(broker, METADATA_WITH_IDS);
  return exchange(
    broker,
    hasIds ? METADATA_WITH_IDS : METADATA,
    (writer) => {
      // The request asks for all topics, creates none, and wants neither list of authorized operations.
      writer.structures(null).int8(0);
      if (hasIds) writer.int8(0).int8(0);
    },
    (reader) => {
      const addresses = new Map(reader.structures(() => readAddress(reader)));
      reader.string(); // The cluster's id.
      reader.int32(); // The controller.
      return reader.structures(() => readTopic(reader, addresses, hasIds)).flat();
    },
  );
}
