import { createKafka } from '../../services/kafka.js';
import { eventually, runAlone, scratchFolder } from '../support/command.js';
import { byStar, queriesOn, readings } from '../support/feed.js';
import { Cluster, services } from './support/cluster.js';

test('on three brokers with three replicas, one that dies and one that falls silent lose nothing', async () => {
  const brokers = await createKafka(scratchFolder(), { brokers: 3 });
  try {
    await Promise.all(brokers.map((broker) => broker.start()));
    const cluster = new Cluster({
      ...services.settings,
      STARGLOBE_KAFKA: brokers
        .map(({ address }) => address)
        .reverse()
        .join(),
      STARGLOBE_REPLICATION_FACTOR: '3',
    });
    const { api } = await cluster.launch(['a', 'b']);
    const query = queriesOn('s')[1];
    await api.ok('PUT', '/v1/streams/s', { partitions: 3, key: 'star' });
    const id = await api.subscribe(query);
    let count = 0;
    const publish = async () => {
      await eventually(() => api.publish('s', readings(count, count + 100), String(count)));
      await api.reaches(id, { seen: (count += 100) });
    };
    // The first broker is also the only controller. The last one heads the roles' list, and keeps its sockets open.
    for (const [broker, signal] of [
      [brokers[1], 'SIGKILL'],
      [brokers[2], 'SIGSTOP'],
    ] as const) {
      await publish();
      process.kill(broker.pid!, signal);
      await publish();
      await broker.stop('SIGKILL');
      await broker.start();
    }
    await eventually(() => api.ok('POST', '/v1/streams/s/end'));
    expect(byStar(await api.results(id))).toEqual(byStar(await runAlone(query, 's', readings(0, count))));
    await cluster.stop();
  } finally {
    await Promise.all(brokers.map((broker) => broker.stop('SIGKILL')));
  }
});
