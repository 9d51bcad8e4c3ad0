import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { container, framed, NEW_ALERT, OLD_ALERT } from '../formats/support/avro-files.js';
import { eventually } from '../support/command.js';
import { ndjsonOf, range, rowsOf } from '../support/feed.js';
import { receiver } from '../support/receivers.js';
import { postgresSourceTests } from './postgres-source.js';
import { Cluster, createTopics, services, topicsOf, withAdmin } from './support/cluster.js';
import { consume, produce, produceLines } from './support/kcat.js';

/** In the order of their numbers in a batch's attributes. */
const CODECS = ['none', 'gzip', 'snappy', 'lz4', 'zstd'];
const cluster = new Cluster();
const broker = services.kafka.address;
const topic = (name: string) => `survey-${cluster.name}-${name}`;

function addSource(name: string, settings: object = {}) {
  const source = { type: 'kafka', brokers: [broker], topics: [topic(name)], from: 'start', ...settings };
  return cluster.api.ok('PUT', `/v1/sources/${name}`, source);
}

async function toKafka(query: string, settings: object = {}) {
  const deliver = [{ type: 'kafka', ...settings }];
  const { id, deliveries } = await cluster.api.ok('POST', '/v1/subscriptions', { query, from: 'start', deliver });
  return { id, out: deliveries[0].topic as string };
}

/** From the broker's own file. */
function codecOfFirstBatch(name: string) {
  const segment = join(dirname(services.kafka.properties), 'data', `${name}-0`, `${'0'.repeat(20)}.log`);
  return CODECS[readFileSync(segment)[22] & 7];
}

beforeAll(() => cluster.launch(['a', 'b'], ['--allow-private-targets', '--peer-timeout', '3']));
afterAll(() => cluster.stop());

test("a source and a Kafka delivery move with their stream's pipeline", async () => {
  const { api } = cluster;
  await createTopics([topic('moving')], 1);
  await addSource('moving');
  const { id } = await toKafka('stream("moving")');
  for (const [round, peer] of ['a', 'b', 'a'].entries()) {
    await api.ok('POST', `/v1/subscriptions/${id}/migrate`, { peer });
    await produceLines(broker, topic('moving'), ndjsonOf([{ round }]));
    await api.reaches(id, { peers: [peer], deliveries: [{ runsOn: peer, delivered: round + 1 }] });
    await api.shows('/v1/sources/moving', { runsOn: peer, accepted: round + 1 });
  }
  await api.ok('DELETE', `/v1/subscriptions/${id}`);
  await api.ok('DELETE', '/v1/sources/moving');
});

test('alerts that kcat writes under each codec reach kcat once and in order, though the peer is killed', async () => {
  const { api } = cluster;
  const kinds = [...CODECS, 'java-snappy'];
  await createTopics(
    CODECS.map((codec) => topic(`in.${codec}`)),
    2,
  );
  await createTopics([topic('in.java-snappy')], 2, { 'compression.type': 'snappy' });
  await addSource('alerts', { topics: [topic('in.*')], peer: 'a' });
  const founder = await toKafka('stream("alerts")');
  const { id, out } = await toKafka('for $a in stream("alerts") where $a/n mod 10 != 0 return <a>{$a/lane}{$a/n}</a>', {
    key: 'lane',
  });
  const tenths = await toKafka('stream("alerts")[n mod 10 = 0]');
  const lanes = kinds.flatMap((kind) => [0, 1].map((partition) => ({ kind, partition, lane: `${kind}/${partition}` })));
  const feed = (round: number) =>
    Promise.all(
      lanes.map(({ kind, partition, lane }) => {
        const alerts = range(100 * round, 100 * round + 100).map((n) => ({
          lane,
          n,
          remark: 'compressible '.repeat(20),
        }));
        return produceLines(broker, topic(`in.${kind}`), ndjsonOf(alerts), [
          '-p',
          `${partition}`,
          '-z',
          CODECS.includes(kind) ? kind : 'none',
        ]);
      }),
    );
  await feed(0);
  expect(kinds.map((kind) => codecOfFirstBatch(topic(`in.${kind}`)))).toEqual([...CODECS, 'snappy']);
  await api.reaches(id, { peers: ['a'], deliveries: [{ runsOn: 'a', delivered: 90 * lanes.length }] });

  const connectors = async () => (await topicsOf(cluster.name)).filter((name) => name.endsWith('.delivery'));
  await eventually(async () => expect(await connectors()).toHaveLength(1));

  const feeding = (async () => {
    for (const round of range(1, 10)) await feed(round);
  })();
  await api.ok('DELETE', `/v1/subscriptions/${founder.id}`);
  for (let accepted = 0; accepted <= 200 * lanes.length;) ({ accepted } = await api.ok('GET', '/v1/streams/alerts'));
  await cluster.role('a').kill('SIGKILL');
  await feeding;
  await feed(10);
  await api.shows('/v1/sources/alerts', {
    runsOn: 'b',
    state: 'running',
    accepted: 1100 * lanes.length,
    rejected: 0,
    lag: 0,
  });
  await api.reaches(id, { lag: 0, deliveries: [{ runsOn: 'b', delivered: 990 * lanes.length, pending: 0 }] });

  const records = rowsOf(String(await consume(broker, out, '{"key": "%k", "value": %s}\\n')));
  for (const { lane } of lanes)
    expect(records.filter(({ key }) => key === lane).map(({ value }) => value)).toEqual(
      range(0, 1100).flatMap((n) => (n % 10 === 0 ? [] : { lane, n })),
    );
  expect(records).toHaveLength(990 * lanes.length);
  await api.reaches(tenths.id, { deliveries: [{ runsOn: 'b', delivered: 110 * lanes.length, pending: 0 }] });
  expect(
    rowsOf(String(await consume(broker, tenths.out, '%s\\n')))
      .map(({ lane, n }) => `${lane} ${n}`)
      .sort(),
  ).toEqual(lanes.flatMap(({ lane }) => range(0, 110).map((n) => `${lane} ${10 * n}`)).sort());
  for (const own of [id, tenths.id]) await api.ok('DELETE', `/v1/subscriptions/${own}`);
  await eventually(async () =>
    expect((await topicsOf(cluster.name)).filter((name) => /^out\.|delivery$/.test(name))).toEqual([]),
  );
  await cluster.start('a').says(/reached the optimizer/);
});

test("an owner's webhooks at one peer share a checkpoint, which goes with the last of them", async () => {
  const { api } = cluster;
  const checkpoints = async () => (await topicsOf(cluster.name)).filter((name) => name.endsWith('.delivery'));
  const before = await checkpoints();
  const added = async () => (await checkpoints()).filter((name) => !before.includes(name));
  const hook = await receiver();
  const ids: string[] = [];
  for (const stream of ['hooked1', 'hooked2', 'hooked3']) {
    await api.ok('PUT', `/v1/streams/${stream}`, { peer: 'b' });
    ids.push(await api.subscribe(`stream("${stream}")`, { deliver: [{ type: 'webhook', url: hook.url }] }));
    await api.publish(stream, '{"n": 1}');
  }
  await hook.gets(3);
  expect(await added()).toHaveLength(1);
  for (const id of ids) await api.ok('DELETE', `/v1/subscriptions/${id}`);
  await eventually(async () => expect(await added()).toEqual([]));
});

describe('beside each other', () => {
  test.concurrent(
    'two Avro schemas are interleaved; an unknown id and junk are set aside, and an outage of the registry is waited out',
    async () => {
      const { api } = cluster;
      const schemas: Record<string, unknown> = { '/schemas/ids/7': OLD_ALERT, '/schemas/ids/8': NEW_ALERT };
      let isDown = true;
      const registry = await receiver(({ path }) => {
        if (isDown) return [503];
        return schemas[path]
          ? [200, {}, JSON.stringify({ schema: JSON.stringify(schemas[path]) })]
          : [404, {}, '{"error_code": 40403}'];
      });
      const values = [
        { id: 1, mag: 17.5 },
        { band: 'r', mag: null, id: 2 },
        { id: 3, mag: 18.25 },
        { id: 5, mag: 19 },
      ];
      const unknown = framed(9, OLD_ALERT, { id: 4, mag: 1 });
      await createTopics([topic('avro')]);
      await produce(broker, topic('avro'), [
        framed(7, OLD_ALERT, values[0]),
        framed(8, NEW_ALERT, values[1]),
        framed(7, OLD_ALERT, values[2]),
        unknown,
        'TITLE: GCN NOTICE',
        container(OLD_ALERT, [values[3]]),
      ]);
      await addSource('avro', { registry: registry.url.replace('//', '//user:registry-word@') });
      await api.shows('/v1/sources/avro', { state: 'stalled', reason: expect.stringContaining('503'), rejected: 0 });
      isDown = false;
      expect(JSON.stringify(await api.shows('/v1/sources/avro', { accepted: 4, rejected: 2 }))).not.toContain(
        'registry-word',
      );
      expect(rowsOf(await api.stored('avro'))).toEqual(values);
      expect(await api.ok('GET', '/v1/streams/avro/rejects?limit=1')).toMatchObject({
        items: [
          {
            number: 1,
            position: `topic ${topic('avro')}, partition 0, offset 3`,
            reason: expect.stringContaining('schema id is 9'),
          },
        ],
        next: '1',
      });
      expect((await api.ok('GET', '/v1/streams/avro/rejects?after=1')).items).toMatchObject([
        { opening: 'TITLE: GCN NOTICE' },
      ]);
      expect(Buffer.from(await (await fetch(`${api.url}/v1/streams/avro/rejects/1`)).arrayBuffer())).toEqual(unknown);
    },
  );

  test.concurrent('a VOEvent of 3 MB comes out as it went in, and its repeat is dropped', async () => {
    const event = `<?xml version="1.0"?>\n<v:VOEvent xmlns:v="http://www.ivoa.net/xml/VOEvent/v2.0" ivorn="ivo://x#1"><What>${'é'.repeat(1.5e6)}</What></v:VOEvent>`;
    await createTopics([topic('large')]);
    await produce(broker, topic('large'), [event, event]);
    await addSource('large', { once: { key: '@ivorn', seconds: 3600 } });
    const { id, out } = await toKafka('stream("large")', { format: 'packet', topic: 'packets' });
    await cluster.api.shows('/v1/sources/large', { accepted: 1, repeats: 1 });
    await cluster.api.reaches(id, { deliveries: [{ topic: `${cluster.name}.out.packets`, delivered: 1 }] });
    expect(
      String(await consume(broker, out, '%h %s')) === `content-type=application/xml,starglobe-result=1 ${event}`,
    ).toBe(true);
    const twin = { query: 'stream("large")', deliver: [{ type: 'kafka', topic: 'packets' }] };
    expect((await cluster.api.call('POST', '/v1/subscriptions', twin)).json.detail).toContain(
      'Another delivery writes',
    );
  });

  test.concurrent('deliveries that share a connector each set results aside, and a resent one comes once', async () => {
    const { api } = cluster;
    await api.ok('PUT', '/v1/streams/unfit');
    await api.publish('unfit', '{"n": 1, "m": 2}');
    // Only a whole item can be sent as a packet.
    const first = await toKafka('SELECT m FROM unfit', { format: 'packet' });
    const { id, out } = await toKafka('SELECT n FROM unfit', { format: 'packet', topic: 'unfit' });
    for (const own of [first.id, id]) await api.reaches(own, { deliveries: [{ setAside: 1 }] });
    const path = `/v1/subscriptions/${id}/deliveries/1`;
    await api.shows(`${path}/set-aside`, { items: [{ result: 1, opening: '{"n":1}' }] });
    await api.ok('PUT', path, { type: 'kafka', topic: 'unfit' });
    await api.ok('POST', `${path}/resend`);
    await api.reaches(id, { deliveries: [{ delivered: 1, refused: 0, setAside: 0, retrying: 0 }] });
    expect(String(await consume(broker, out, '%s\n'))).toBe('{"n":1}\n');
    await api.shows(`/v1/subscriptions/${first.id}/deliveries/1/set-aside`, { items: [{ opening: '{"m":2}' }] });
  });

  test.concurrent(
    '"now" leaves out what was there, a later topic is read whole, and what retention took is reported',
    async () => {
      const { api } = cluster;
      const settings = { topics: [topic('night_*'), topic('nigth_1')], from: 'now' };
      await createTopics([topic('night_1')]);
      await produceLines(broker, topic('night_1'), '{"n": 0}\n');
      await addSource('nights', settings);
      await api.shows('/v1/sources/nights', {
        state: 'running',
        warnings: [expect.stringContaining(`Did you mean "${topic('night_1')}"`)],
      });
      await produceLines(broker, topic('night_1'), '{"n": 1}\n');
      await api.shows('/v1/sources/nights', { accepted: 1 });

      await addSource('nights', { ...settings, brokers: [`127.0.0.1:${(await receiver(() => [400])).port}`] });
      await eventually(async () => expect((await api.ok('GET', '/v1/sources/nights')).state).toBe('stalled'));
      await createTopics([topic('night_2')]);
      await produceLines(broker, topic('night_2'), '{"n": 5}\n');
      await produceLines(broker, topic('night_1'), '{"n": 2}\n{"n": 3}\n{"n": 4}\n');
      await withAdmin(broker, async (admin) => {
        await admin.fetchTopicOffsets(topic('night_1'));
        await admin.deleteTopicRecords({ topic: topic('night_1'), partitions: [{ partition: 0, offset: '4' }] });
      });
      await addSource('nights', settings);
      await api.shows('/v1/sources/nights', { state: 'running', accepted: 3 });
      expect(
        rowsOf(await api.stored('nights'))
          .map(({ n }) => n)
          .sort(),
      ).toEqual([1, 4, 5]);
      await api.shows('/v1/streams/nights/rejects', {
        items: [{ position: expect.stringMatching(/offsets 2 to 3$/), reason: expect.stringContaining('retention') }],
      });
    },
  );
});

describe('a Postgres source', () => postgresSourceTests(cluster));
