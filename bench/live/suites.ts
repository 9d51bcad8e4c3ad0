import { withCluster, withEmbeddedHub, type Hub } from '../hub-processes.js';
import { labelled, type Row, type Suite } from '../suite.js';
import { measureBacklog } from './backlog.js';
import { measureFailover } from './failover.js';
import { measureIdling } from './idling.js';
import { measureLatency } from './latency.js';
import { measureSubscribing } from './subscribing.js';

/** Memory is measured first, while nothing else has left any behind. */
async function measureHub(hub: Hub, targetMs: { latency: number; subscribing: number }): Promise<Row[]> {
  return [
    ...(await measureBacklog(hub)),
    await measureLatency(hub, targetMs.latency),
    ...(await measureSubscribing(hub, targetMs.subscribing, targetMs.latency)),
    await measureIdling(hub),
  ];
}

export const liveEmbedded: Suite = (folder) =>
  withEmbeddedHub(folder, async (hub) => labelled('`serve`', await measureHub(hub, { latency: 50, subscribing: 100 })));

export const liveKafka: Suite = (folder) =>
  withCluster(folder, ['a', 'b'], async (hub) =>
    labelled('On Kafka', [
      ...(await measureHub(hub, { latency: 250, subscribing: 1000 })),
      await measureFailover(hub, 'b'),
    ]),
  );
