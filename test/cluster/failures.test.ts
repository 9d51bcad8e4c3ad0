import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { setTimeout } from 'node:timers/promises';
import { eventually, runAlone, starglobe } from '../support/command.js';
import { queriesOn, readings } from '../support/feed.js';
import { Cluster, services } from './support/cluster.js';

const WINDOWS = queriesOn('s')[1];
let cluster: Cluster;
let id: string;
let count: number;

afterEach(() => cluster.stop());

/** A subscription with open windows, on the peer "a". */
async function launch(peers: string[], optimizerOptions: string[] = []) {
  cluster = await new Cluster().launch(peers, optimizerOptions);
  await cluster.api.ok('PUT', '/v1/streams/s', { peer: 'a' });
  id = await cluster.api.subscribe(WINDOWS);
  count = 0;
  await publish();
  await cluster.api.reaches(id, { seen: count, peers: ['a'] });
}

function publish() {
  return cluster.api.publish('s', readings(count, (count += 101)));
}

/** Publishes, and waits for the results without asking the optimizer anything. */
async function expectResultsToFlow() {
  await publish();
  const expected = await runAlone(WINDOWS, 's', readings(0, count));
  await eventually(async () =>
    expect(await cluster.api.ok('GET', `/v1/subscriptions/${id}/results?format=ndjson`)).toBe(expected),
  );
}

const moves = async () => (await cluster.api.ok('GET', '/v1/network')).moves;

test('a short outage resumes in place; after a long one the peer is replaced, and writes nothing when it wakes', async () => {
  await launch(['a', 'b']);
  const peer = cluster.role('a');
  peer.child.kill('SIGSTOP');
  // The outage lasts 1.5 s. A slow request must not add its time to that.
  await Promise.all([publish(), setTimeout(1500)]);
  peer.child.kill('SIGCONT');
  await expectResultsToFlow();
  expect(await moves()).toMatchObject({ failover: 0, fenced: 0 });

  peer.child.kill('SIGSTOP');
  await expectResultsToFlow();
  expect(await cluster.api.ok('GET', '/metrics')).toMatch(/^starglobe_handovers_total\{reason="failover"\} 1$/m);
  // With no optimizer to tell it, only Kafka stands between the woken peer and the results.
  await cluster.role('optimizer').kill('SIGKILL');
  peer.child.kill('SIGCONT');
  await peer.says(/was fenced/);
  await expectResultsToFlow();
  expect(cluster.role('b').stderr).not.toContain('fenced');
});

test('without a suitable peer the fallback takes over, or the subscription stalls, says so, and resumes by itself', async () => {
  const calls: { key: unknown; body: unknown }[] = [];
  const hook = createServer(async (request, response) => {
    calls.push({ key: request.headers['idempotency-key'], body: await json(request) });
    response.writeHead(calls.length === 1 ? 500 : 204).end();
  });
  await once(hook.listen(0, '127.0.0.1').unref(), 'listening');
  await launch(['a'], ['--allow-private-targets']);
  await cluster.addPeer('big', '--label', 'gpu');
  const { api } = cluster;
  const sparing = await api.subscribe('stream("s")[n mod 101 = 0]/n', {
    requires: ['gpu'],
    fallback: 'stream("s")[n mod 101 = 0]/star',
  });
  const waiting = await api.subscribe(WINDOWS, {
    from: 'start',
    requires: ['gpu'],
    failureWebhook: `http://127.0.0.1:${(hook.address() as AddressInfo).port}/`,
  });
  await publish();
  await api.reaches(sparing, { state: 'running', emitted: 1, peers: ['big'] });
  await api.reaches(waiting, { state: 'running', seen: count, peers: ['big'] });

  await cluster.role('big').kill('SIGKILL');
  await publish();
  await api.reaches(sparing, { state: 'fallback', emitted: 2, peers: ['a'] });
  await api.reaches(waiting, { state: 'stalled', reason: 'no peer that is up has the labels gpu', lag: 101 });
  await eventually(() => expect(calls).toHaveLength(2));
  expect(calls[0]).toEqual({
    key: calls[1].key,
    body: { subscription: waiting, stream: 's', state: 'stalled', reason: expect.stringContaining('gpu') },
  });

  cluster.start('big');
  await api.reaches(waiting, { state: 'running', lag: 0 });
  await publish();
  await api.ok('POST', '/v1/streams/s/end');
  expect(await api.results(sparing)).toBe('{"n":101}\n{"star":"s6"}\n{"n":303}\n');
  expect(await api.results(waiting)).toBe(await runAlone(WINDOWS, 's', readings(0, count)));
  expect(calls).toHaveLength(2);
});

test('peers leave by drain and by SIGTERM with their state, and one that joins takes over from none', async () => {
  await launch(['a', 'b', 'c']);
  expect(await starglobe(['peer', 'drain', 'a', '--url', cluster.api.url])).toMatchObject({ status: 0 });
  await cluster.api.reaches(id, { peers: ['b'] });
  await expectResultsToFlow();
  expect((await cluster.role('b').kill('SIGTERM')).status).toBe(0);
  await cluster.api.reaches(id, { peers: ['c'] });
  await expectResultsToFlow();
  expect(await moves()).toMatchObject({ drain: 2, failover: 0 });

  await Promise.all(['a', 'c'].map((peer) => cluster.role(peer).kill('SIGKILL')));
  await publish();
  await cluster.api.reaches(id, { state: 'stalled', reason: 'no peer is up', peers: [] });
  await cluster.addPeer('d');
  await expectResultsToFlow();
  const older = cluster.role('d');
  await cluster.addPeer('d');
  expect(await older.ended).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('Another process has started as the peer "d"'),
  });
  await expectResultsToFlow();
});

test('a pipeline moves away from a peer that stays overloaded', async () => {
  await launch(['a', 'b'], ['--overload-seconds', '2']);
  const heavy = [...'abcd'].map((name) => `for $${name} in (1, 2, 3, 4, 5, 6, 7, 8, 9)`).join(' ');
  const { api } = cluster;
  const loads: { stream: string; id: string; published: number }[] = [];
  for (const stream of ['x', 'y']) {
    await api.ok('PUT', `/v1/streams/${stream}`, { peer: 'a' });
    const id = await api.subscribe(`sum(for $r in stream("${stream}") return count(${heavy} return $r/n))`);
    loads.push({ stream, id, published: 0 });
  }
  // Both queries are kept behind until the move, so that the overload lasts however fast the machine is.
  await eventually(async () => {
    for (const load of loads) {
      const { seen } = await api.ok('GET', `/v1/subscriptions/${load.id}`);
      while (load.published < seen + 2000)
        await api.publish(load.stream, readings(load.published, (load.published += 200)));
    }
    expect((await moves()).overload).toBe(1);
  });
  for (const { stream } of loads) await api.ok('POST', `/v1/streams/${stream}/end`);
  for (const load of loads) expect(await api.results(load.id)).toBe(`{"value":${load.published * 9 ** 4}}\n`);
});

test('results flow while the optimizer or Postgres is down, and a standby takes over from a killed or paused leader', async () => {
  await launch(['a']);
  await cluster.addGateway();
  const standby = cluster.start('standby', ['optimizer']);
  await standby.says(/standing by/);
  await cluster.role('optimizer').kill('SIGKILL');
  await expectResultsToFlow();
  await cluster.api.reaches(id, { state: 'running', seen: count });

  await cluster.start('optimizer').says(/standing by/);
  standby.child.kill('SIGSTOP');
  await cluster.role('optimizer').says(/leading/);
  standby.child.kill('SIGCONT');
  await standby.says(/leading.*standing by/s);

  await services.postgres.stop('SIGQUIT');
  try {
    await expectResultsToFlow();
    expect((await cluster.api.call('POST', '/v1/subscriptions', { query: WINDOWS })).status).toBe(503);
    // The second gateway is asked for the first time.
    for (const gateway of cluster.gateways) expect((await gateway.call('GET', '/healthz')).status).toBe(200);
  } finally {
    await services.postgres.start();
  }
  await cluster.api.reaches(id, { state: 'running', seen: count });
  await cluster.api.reaches(await cluster.api.subscribe(WINDOWS, { from: 'start' }), { seen: count });
});

test('with Kafka down, publishing answers 503 and stores nothing; afterwards all goes on', async () => {
  await launch(['a']);
  await services.kafka.stop('SIGKILL');
  try {
    expect((await cluster.api.call('POST', '/v1/streams/s/items', readings(0, 5))).status).toBe(503);
    expect((await cluster.api.call('GET', '/healthz')).status).toBe(503);
  } finally {
    await services.kafka.start();
  }
  await eventually(async () => expect((await cluster.api.ok('GET', '/v1/streams/s')).accepted).toBe(count));
  await expectResultsToFlow();
});
