import type Broker from 'kafkajs/src/broker';
import Encoder from 'kafkajs/src/protocol/encoder';
import produceResponse from 'kafkajs/src/protocol/requests/produce/v7/response';
import type { TopicPartition } from '#common';
import { REQUEST_TIMEOUT_MS } from '../connections/connections.js';
import { byTopic } from '../partitions.js';

const PRODUCE = { apiKey: 0, apiVersion: 7, apiName: 'Produce' };
const ALL_REPLICAS = -1;
const LENGTH_BYTES = 4;

type ProduceAnswer = ReturnType<typeof produceResponse.parse>;

/** Sends the buffers as a request's body, as they are. kafkajs would copy a body three times. */
async function sendUncopied({ connectionPool }: Broker, buffers: readonly Buffer[]): Promise<ProduceAnswer> {
  const connection = await connectionPool.getConnection();
  // A SASL session can expire while the connection stays open.
  if (!connection.isAuthenticated()) await connection.authenticate();
  const { socket, requestQueue, clientId } = connection;
  const correlationId = connection.nextCorrelationId();
  const encoder = new Encoder().writeInt32(0).writeInt16(PRODUCE.apiKey).writeInt16(PRODUCE.apiVersion);
  const head = encoder.writeInt32(correlationId).writeString(clientId).buffer;
  head.writeInt32BE(buffers.reduce((sum, { length }) => sum + length, head.length - LENGTH_BYTES));
  const sendRequest = (): void => {
    socket.cork();
    for (const buffer of [head, ...buffers]) socket.write(buffer);
    socket.uncork();
  };
  const { payload } = await new Promise<{ payload: Buffer }>((resolve, reject) =>
    requestQueue.push({ entry: { ...PRODUCE, correlationId, resolve, reject }, expectResponse: true, sendRequest }),
  );
  const answer = await produceResponse.decode(payload);
  requestQueue.maybeThrottle(answer.clientSideThrottleTime);
  return produceResponse.parse(answer);
}

/** Sends one Produce request, with batches that are encoded already. Returns the offset at which each was stored. */
export async function produceBatches(
  broker: Broker,
  transactionalId: string,
  batches: readonly (TopicPartition & { readonly buffers: readonly Buffer[] })[],
): Promise<(TopicPartition & { readonly offset: number })[]> {
  const topics = byTopic(batches);
  const encoder = new Encoder().writeString(transactionalId).writeInt16(ALL_REPLICAS);
  encoder.writeInt32(REQUEST_TIMEOUT_MS / 2).writeInt32(topics.size);
  const buffers: Buffer[] = [];
  let taken = 0;
  for (const [topic, own] of topics) {
    encoder.writeString(topic).writeInt32(own.length);
    for (const batch of own) {
      const size = batch.buffers.reduce((sum, { length }) => sum + length, 0);
      const { buffer } = encoder.writeInt32(batch.partition).writeInt32(size);
      buffers.push(buffer.subarray(taken), ...batch.buffers);
      taken = buffer.length;
    }
  }
  const answer = await sendUncopied(broker, buffers);
  return answer.topics.flatMap(({ topicName: topic, partitions }) =>
    partitions.map(({ partition, baseOffset }) => ({ topic, partition, offset: Number(baseOffset) })),
  );
}
