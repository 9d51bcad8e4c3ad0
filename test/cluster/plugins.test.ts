import { eventually } from '../support/command.js';
import { readings } from '../support/feed.js';
import {
  BALANCE,
  balancesOf,
  busyFor,
  logOf,
  parsed,
  PRELUDE,
  publish,
  RANK,
  ranksOf,
  type Reading,
} from '../support/plugins.js';
import { Cluster } from './support/cluster.js';

const cluster = new Cluster();
const items = (from: number, to: number) => parsed<Reading>(readings(from, to));

beforeAll(() => cluster.launch(['a', 'b']));
afterAll(() => cluster.stop());

test('a helping peer is killed while it has a part of the work, which is redone', async () => {
  const { api } = cluster;
  await publish(
    api,
    'slow',
    '1.0.0',
    `${PRELUDE}
    export const slow = defineFunction({
      description: 'Squares, slowly.',
      pure: true,
      inputs: { n: number },
      outputs: { y: number },
      call({ n }) { ${busyFor(30)} console.log(n); return { y: n * n }; },
    });`,
  );
  await api.ok('PUT', '/v1/streams/work', { peer: 'a' });
  const id = await api.subscribe('for $r in stream("work") return ext:slow($r/n)', { prefer: 'speed' });
  let count = 0;
  const feed = () => api.publish('work', readings(count, (count += 20)));
  await feed();
  await eventually(async () => expect((await logOf(api, 'slow')).map(({ peer }) => peer)).toContain('b'));
  await api.reaches(id, { emitted: count, peers: ['a'] });

  // Paused, it can't finish the part that it is sent next, however late the kill comes.
  cluster.role('b').child.kill('SIGSTOP');
  await feed();
  await eventually(async () =>
    expect((await logOf(api, 'slow')).filter(({ peer, text }) => peer === 'a' && Number(text) >= 20)).not.toEqual([]),
  );
  await cluster.role('b').kill('SIGKILL');
  await feed();
  await api.ok('POST', '/v1/streams/work/end');
  expect(parsed(await api.results(id))).toEqual(items(0, count).map(({ n }) => ({ value: n * n })));
});

test('stateful plugins that are published to a running hub give exact results when their peer is killed', async () => {
  const { api } = cluster;
  await Promise.all([
    cluster.addPeer('c'),
    publish(api, 'rank', '1.0.0', RANK),
    publish(api, 'balance', '1.0.0', BALANCE),
  ]);
  for (const stream of ['s', 't']) await api.ok('PUT', `/v1/streams/${stream}`, { peer: 'a' });
  const ranks = await api.subscribe('for $r in ext:rank(stream("s")) return $r');
  const balances = await api.subscribe(
    'for $b in ext:balance(stream("s"), stream("t")[flux > 300], width := 25) return $b',
  );
  // One stream stays behind the other, so that many bins and timers are open.
  const counts = { s: 0, t: 0 };
  const feed = () =>
    Promise.all([
      api.publish('s', readings(counts.s, (counts.s += 211))),
      api.publish('t', readings(counts.t, (counts.t += 130))),
    ]);
  for (let round = 0; round < 3; round++) await feed();
  await api.reaches(ranks, { emitted: counts.s, peers: ['a'] });
  await eventually(async () => expect((await api.reaches(balances, { peers: ['a'] })).emitted).toBeGreaterThan(0));

  await feed();
  await Promise.all([feed(), cluster.role('a').kill('SIGKILL')]);
  await feed();
  for (const id of [ranks, balances])
    await api.reaches(id, { state: 'running', peers: [expect.not.stringMatching(/^a$/)] });
  await feed();
  for (const stream of ['s', 't']) await api.ok('POST', `/v1/streams/${stream}/end`);
  expect(parsed(await api.results(ranks))).toEqual(ranksOf(items(0, counts.s)));
  expect(parsed(await api.results(balances))).toEqual(
    balancesOf(
      items(0, counts.s),
      items(0, counts.t).filter(({ flux }) => flux > 300),
      25,
    ),
  );
});
