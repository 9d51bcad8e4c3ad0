import 'reflect-metadata';
import { setTimeout } from 'node:timers/promises';
import { Metastore } from '../../apps/optimizer/src/store/metastore.js';
import { Leadership } from '../../apps/optimizer/src/store/database/leadership.js';
import { PreparationService } from '../../apps/optimizer/src/store/topics/preparation.service.js';
import { RetentionService } from '../../apps/optimizer/src/store/topics/retention.service.js';
import { TopicsService } from '../../apps/optimizer/src/store/topics/topics.service.js';
import { KafkaLog } from '../../libs/log/src/kafka/kafka-log.js';
import { eventually } from '../support/command.js';
import { range, readings } from '../support/feed.js';
import { Cluster, newClusterName, services, topicsOf } from './support/cluster.js';

const PLAIN = { kind: 'plain', retention: { seconds: 3600, bytes: 1e9 } } as const;

test('topics that are made again while their deletion is under way, or next in line, are not deleted', async () => {
  const cluster = newClusterName();
  const leadership = new Leadership(services.postgres.url, cluster);
  await leadership.acquire(() => {});
  const database = await leadership.openMetastore();
  const log = new KafkaLog({ brokers: [services.kafka.address], cluster });
  try {
    const metastore = new Metastore(database, () => new Map());
    await metastore.onModuleInit();
    const topics = new TopicsService(metastore, new RetentionService(metastore, log), log);
    const preparations = new PreparationService(metastore, topics, log);
    const names = ['out.first', 'out.second'];
    const specs = new Map(names.map((name) => [name, PLAIN]));
    const create = () =>
      preparations.exclusively((_, preparation) => {
        preparation.requireTopics(specs);
        return topics.commit(specs, async () => {});
      });
    await create();
    await topics.retire(metastore.rows, names);
    // This waits until the retired topics are due.
    await setTimeout(1100);

    const deleteTopic = log.deleteTopic.bind(log);
    const slowDeletion = jest
      .spyOn(log, 'deleteTopic')
      .mockImplementationOnce((topic) => setTimeout(1500).then(() => deleteTopic(topic)));
    const deleting = topics.deleteRetired();
    await eventually(() => expect(slowDeletion).toHaveBeenCalled());
    await Promise.all([create(), deleting]);
    await topics.deleteRetired();
    expect((await topicsOf(cluster)).sort()).toEqual(names);
  } finally {
    await Promise.all([log.close(), database.destroy(), leadership.close()]);
  }
});

test('a hub has the same Kafka topics with 10 subscriptions and with 5,000', async () => {
  const cluster = await new Cluster().launch(['a']);
  const { api } = cluster;
  await api.ok('PUT', '/v1/streams/s');
  const subscribe = (from: number, to: number) =>
    Promise.all(range(from, to).map((n) => api.subscribe(`stream("s")[n = ${n}]/n`)));
  const ids = await subscribe(0, 10);
  const before = (await topicsOf(cluster.name)).sort();
  for (let from = 10; from < 5000; from += 100) ids.push(...(await subscribe(from, Math.min(5000, from + 100))));
  await api.publish('s', readings(0, 5000));
  await api.ok('POST', '/v1/streams/s/end');
  for (const n of [0, 9, 10, 2500, 4999]) expect(await api.results(ids[n], 'csv')).toBe(`n\n${n}\n`);
  expect([ids.length, (await topicsOf(cluster.name)).sort()]).toEqual([5000, before]);
  await cluster.stop();
}, 600_000);
