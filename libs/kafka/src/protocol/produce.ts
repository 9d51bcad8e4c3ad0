import type Broker from 'kafkajs/src/broker';
import Encoder from 'kafkajs/src/protocol/encoder';
import produceResponse from 'kafkajs/src/protocol/requests/produce/v7/response';
import type { TopicPartition } from '#common';
import { REQUEST_TIMEOUT_MS } from '../connections/connections.js';
import { sendPieces } from './send-pieces.js';

const PRODUCE = { apiKey: 0, apiVersion: 7, apiName: 'Produce' };
const ALL_REPLICAS = -1;

export function byTopic<Target extends TopicPartition>(targets: readonly Target[]): Map<string, Target[]> {
  const topics = new Map<string, Target[]>();
  for (const target of targets)
    (topics.get(target.topic) ?? topics.set(target.topic, []).get(target.topic))?.push(target);
  return topics;
}

/** Unlike kafkajs's own request, it takes encoded batches. Returns the offset at which each was stored. */
export async function produceBatches(
  broker: Broker,
  transactionalId: string,
  batches: readonly (TopicPartition & { readonly pieces: readonly Buffer[] })[],
): Promise<(TopicPartition & { readonly offset: number })[]> {
  const topics = byTopic(batches);
  const encoder = new Encoder().writeString(transactionalId).writeInt16(ALL_REPLICAS);
  encoder.writeInt32(REQUEST_TIMEOUT_MS / 2).writeInt32(topics.size);
  const pieces: Buffer[] = [];
  let taken = 0;
  for (const [topic, own] of topics) {
    encoder.writeString(topic).writeInt32(own.length);
    for (const batch of own) {
      const size = batch.pieces.reduce((sum, { length }) => sum + length, 0);
      const { buffer } = encoder.writeInt32(batch.partition).writeInt32(size);
      pieces.push(buffer.subarray(taken), ...batch.pieces);
      taken = buffer.length;
    }
  }
  const answer = await sendPieces(broker, PRODUCE, pieces, produceResponse);
  return answer.topics.flatMap(({ topicName: topic, partitions }) =>
    partitions.map(({ partition, baseOffset }) => ({ topic, partition, offset: Number(baseOffset) })),
  );
}
