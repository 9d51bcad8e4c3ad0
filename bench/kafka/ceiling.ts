import { Kafka } from 'kafkajs';
import { kafkaClientConfig } from '#kafka';
import { INPUT_PARTITIONS, type Broker } from './broker.js';
import { bestSeconds } from './stage.js';

const TOPIC = 'in.kafkajs';
const FETCH_BYTES = 4 * 2 ** 20;

/** Has kafkajs's own consumer read a topic and do nothing. `use` can wait until it has read so many messages in all. */
async function withIdleConsumer<Result>(
  broker: Broker,
  topic: string,
  use: (reach: (count: number) => Promise<void>) => Promise<Result>,
): Promise<Result> {
  const kafka = new Kafka(kafkaClientConfig(broker.cluster.settings));
  const consumer = kafka.consumer({ groupId: topic, maxBytesPerPartition: FETCH_BYTES, maxWaitTimeInMs: 100 });
  let read = 0;
  let awaited = { count: Infinity, resolve: (): void => undefined };
  await consumer.connect();
  try {
    await consumer.subscribe({ topic, fromBeginning: true });
    await consumer.run({
      autoCommit: false,
      eachBatch: ({ batch }) => {
        read += batch.messages.length;
        if (read >= awaited.count) awaited.resolve();
        return Promise.resolve();
      },
    });
    return await use((count) => new Promise((resolve) => (awaited = { count, resolve })));
  } finally {
    await consumer.disconnect();
  }
}

/** Times kafkajs, in seconds, on messages that are committed while it runs. */
export async function kafkajsSeconds(broker: Broker, messages: readonly Buffer[]): Promise<number> {
  await broker.create(TOPIC, INPUT_PARTITIONS);
  return withIdleConsumer(broker, TOPIC, (reach) =>
    bestSeconds('kafkajs doing nothing', async (round) => {
      const read = reach((round + 1) * messages.length);
      const startMs = await broker.release(TOPIC, messages);
      await read;
      return (Date.now() - startMs) / 1000;
    }),
  );
}

/** Times kafkajs, in seconds, on a topic that has its messages already. */
export function drainSeconds(broker: Broker, topic: string, count: number): Promise<number> {
  return withIdleConsumer(broker, topic, async (reach) => {
    const startMs = performance.now();
    await reach(count);
    return (performance.now() - startMs) / 1000;
  });
}
