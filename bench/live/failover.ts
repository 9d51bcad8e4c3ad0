import assert from 'node:assert';
import type { Hub } from '../hub-processes.js';
import type { Row } from '../suite.js';
import { Feed } from './feed.js';
import { Follower } from './follower.js';

const ITEMS_PER_SECOND = 100;

/** Kills the peer that runs a subscription, which stays dead. */
export async function measureFailover(hub: Hub, peer: string): Promise<Row> {
  await hub.call('PUT', '/v1/streams/failover', { peer });
  const follower = await Follower.connect(hub, await hub.subscribe('stream("failover")'));
  const feed = new Feed(hub, 'failover', ITEMS_PER_SECOND);
  const reading = follower.read();
  await feed.runFor(2);
  assert(follower.values.length > 0, 'the subscription has not started');
  const killedMs = performance.now();
  hub.roles.get(`peer ${peer}`)?.kill('SIGKILL');
  hub.roles.delete(`peer ${peer}`);
  await feed.runFor(1);
  await feed.end();
  (await reading).check(feed.photons.map(({ n }) => n));
  return {
    work: 'from killing a peer to the next result',
    figure: `${(follower.largestGapMs(killedMs, Infinity) / 1000).toFixed(1)} s`,
  };
}
