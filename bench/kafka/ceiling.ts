import { Kafka } from 'kafkajs';
import { kafkaClientConfig } from '#log';
import { INPUT_PARTITIONS, type Broker } from './broker.js';
import { bestSeconds } from './stage.js';

const TOPIC = 'in.kafkajs';
const FETCH_BYTES = 4 * 2 ** 20;

/** The seconds that kafkajs's own consumer takes to read the messages and do nothing. */
export async function kafkajsSeconds(broker: Broker, messages: readonly Buffer[]): Promise<number> {
  await broker.create(TOPIC, INPUT_PARTITIONS);
  const kafka = new Kafka(kafkaClientConfig(broker.cluster.settings));
  const consumer = kafka.consumer({ groupId: TOPIC, maxBytesPerPartition: FETCH_BYTES, maxWaitTimeInMs: 100 });
  let [count, onAll] = [0, (): void => undefined];
  await consumer.connect();
  try {
    await consumer.subscribe({ topic: TOPIC, fromBeginning: true });
    await consumer.run({
      autoCommit: false,
      eachBatch: ({ batch }) => {
        if ((count += batch.messages.length) % messages.length === 0) onAll();
        return Promise.resolve();
      },
    });
    return await bestSeconds('kafkajs doing nothing', async () => {
      const read = new Promise<void>((resolve) => (onAll = resolve));
      const startMs = await broker.release(TOPIC, messages);
      await read;
      return (Date.now() - startMs) / 1000;
    });
  } finally {
    await consumer.disconnect();
  }
}
