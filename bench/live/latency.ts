import type { Hub } from '../hub-processes.js';
import { quantile } from '../report.js';
import type { Row } from '../suite.js';
import { Feed } from './feed.js';
import { Follower } from './follower.js';

export const ITEMS_PER_SECOND = 10_000;
const SECONDS = { warming: 3, timed: 12 };

/** Every item is a result, and is timed from when it was due, which includes its wait for the next request. */
export async function measureLatency(hub: Hub, targetMs: number): Promise<Row> {
  await hub.call('PUT', '/v1/streams/latency');
  const follower = await Follower.connect(hub, await hub.subscribe('stream("latency")[en >= 0]'));
  const feed = new Feed(hub, 'latency', ITEMS_PER_SECOND);
  const reading = follower.read();
  const firstTimed = await feed.runFor(SECONDS.warming);
  await feed.runFor(SECONDS.timed);
  await feed.end();
  (await reading).check(feed.photons.map(({ n }) => n));

  const delays = follower.values.flatMap((n, i) => (n < firstTimed ? [] : follower.arrivalsMs[i] - feed.dueMs(n)));
  const [median, p99, p999] = [0.5, 0.99, 0.999].map((share) => quantile(delays, share));
  return {
    work: `publish to server-sent event, at ${ITEMS_PER_SECOND} items a second`,
    figure: `99%: ${p99.toFixed(0)} ms (median ${median.toFixed(0)}, 99.9%: ${p999.toFixed(0)})`,
    target: { claim: `${targetMs} ms`, isMet: p99 <= targetMs },
  };
}
