import { ClaimLost, Fenced } from '#common';
import type { KafkaSettings } from '#kafka';
import type { Claim } from '#log';
import { Cluster as Brokers, errorType } from '../../libs/kafka/src/connections/cluster.js';
import { Producer } from '../../libs/kafka/src/producer.js';
import { KafkaLog } from '../../libs/log/src/kafka/kafka-log.js';
import { createKafka, type KafkaBroker } from '../../services/kafka.js';
import { eventually, scratchFolder } from '../support/command.js';
import { readings } from '../support/feed.js';
import { receiver } from '../support/receivers.js';
import { Cluster, newClusterName, services } from './support/cluster.js';
import { consume } from './support/kcat.js';

let broker: KafkaBroker;
let settings: KafkaSettings;

beforeAll(async () => {
  [broker] = await createKafka(scratchFolder(), {
    configure: (usual) => ({
      ...usual,
      'transactional.id.expiration.ms': 2000,
      'transaction.remove.expired.transaction.cleanup.interval.ms': 200,
      'producer.id.expiration.ms': 1000,
      'producer.id.expiration.check.interval.ms': 200,
    }),
  });
  await broker.start();
  settings = { brokers: [broker.address], cluster: newClusterName() };
});

afterAll(() => broker.stop('SIGKILL'));

/** Waits until the broker has forgotten a new transactional id, and so all that have been idle for longer. */
async function idleUntilForgotten() {
  const brokers = new Brokers(settings);
  const sentinel = await Producer.open(brokers, newClusterName());
  // A commit without a transaction is refused, and so does not count as a use of the id.
  await eventually(async () => expect(await sentinel.commit().catch(errorType)).toBe('INVALID_PRODUCER_ID_MAPPING'));
  sentinel.close();
  brokers.shared.close();
}

test.concurrent('after Kafka has forgotten the idle transactional ids, a result goes out once', async () => {
  const cluster = new Cluster({ ...services.settings, STARGLOBE_KAFKA: broker.address });
  const { api } = await cluster.launch(['a'], ['--allow-target', '127.0.0.1']);
  const hook = await receiver();
  await api.ok('PUT', '/v1/streams/rare');
  const deliver = [{ type: 'webhook', url: hook.url }, { type: 'kafka' }];
  const { id, deliveries } = await api.ok('POST', '/v1/subscriptions', { query: 'stream("rare")', deliver });
  const publish = () => api.call('POST', '/v1/streams/rare/items', readings(0, 1));
  await publish();
  await api.reaches(id, { deliveries: [{ delivered: 1 }, { delivered: 1 }] });

  await idleUntilForgotten();
  const { status } = await publish();
  if (status !== 200) await publish();
  await api.reaches(id, { deliveries: [{ delivered: 2 }, { delivered: 2 }] });
  expect({
    status,
    posted: hook.calls.map(({ headers }) => headers['starglobe-result']),
    written: String(await consume(broker.address, deliveries[1].topic, '%h\\n')).match(/(?<=starglobe-result=)\d+/g),
    failures: cluster.role('a').stderr.match(/the \w+ failed/g),
  }).toEqual({ status: 200, posted: ['1', '2'], written: ['1', '2'], failures: null });
  await cluster.stop();
});

test.concurrent('a forgotten claim goes on, unless another has been made since', async () => {
  const log = new KafkaLog(settings);
  const write = (claim: Claim, text: string) =>
    claim.commit({ outputs: [], state: new Map([['by', Buffer.from(text)]]) });
  await log.ensureTopic('contested', { kind: 'checkpoint' });
  const former = await log.claim('contested', 1);
  await idleUntilForgotten();
  await write(former, 'former');

  await idleUntilForgotten();
  const present = await log.claim('contested', 1);
  expect(String(present.saved.get('by'))).toBe('former');
  await expect(write(former, 'too late')).rejects.toThrow(Fenced);
  await write(present, 'present');
  await eventually(async () => expect(String((await log.readCheckpoint('contested')).get('by'))).toBe('present'));
  await Promise.all([former.release(), present.release()]);
  await log.close();
});

test.concurrent('a forgotten claim goes on with a joined checkpoint, unless that has been claimed since', async () => {
  const log = new KafkaLog(settings);
  const write = (claim: Claim, text: string) =>
    claim.commit({ outputs: [], state: new Map(), joined: new Map([['guest', new Map([['by', Buffer.from(text)]])]]) });
  for (const topic of ['host', 'guest']) await log.ensureTopic(topic, { kind: 'checkpoint' });
  const host = await log.claim('host', 1);
  await host.join('guest', 1);
  await idleUntilForgotten();
  await write(host, 'host');

  await idleUntilForgotten();
  const present = await log.claim('guest', 1);
  await expect(write(host, 'too late')).rejects.toThrow(ClaimLost);
  expect(String((await log.readCheckpoint('guest')).get('by'))).toBe('host');
  await Promise.all([host.release(), present.release()]);
  await log.close();
});
