import { follow, userOf } from '../access/support.js';
import { alert, datasetsContract, matching, valuesOf, watchlist } from '../hub/datasets-contract.js';
import { evidenceContract } from '../hub/evidence-contract.js';
import { failuresContract } from '../hub/failures-contract.js';
import { hubContract } from '../hub/hub-contract.js';
import { idempotencyContract } from '../hub/idempotency-contract.js';
import { bandJoin, expectBandJoin, itemsAt, joinsContract } from '../hub/joins-contract.js';
import { steeringContract } from '../hub/steering-contract.js';
import { Api } from '../support/api.js';
import { eventually, starglobe } from '../support/command.js';
import { ndjsonOf, range, readings } from '../support/feed.js';
import { allTopicsOf, Cluster, services, topicsOf } from './support/cluster.js';
import { consume } from './support/kcat.js';

const cluster = new Cluster();
beforeAll(async () => (await cluster.launch(['a', 'b'])).addGateway());

describe('a cluster', () => hubContract(() => cluster.api));
describe("a cluster's catalogues and regions", () => datasetsContract(() => cluster.api));
describe("a cluster's joins", () => joinsContract(() => cluster.api));
describe("a cluster's evidence", () => evidenceContract(() => cluster.api));
describe("a cluster's repeated requests to subscribe", () => idempotencyContract(() => cluster.api));
describe("a cluster's steering", () => steeringContract(() => cluster.api));
describe("a cluster's failed subscriptions", () =>
  failuresContract(
    () => cluster.api,
    () => cluster.role('a').stderr + cluster.role('b').stderr,
  ));

test('two gateways serve one stream at once, and know the same keys', async () => {
  const [one, other] = cluster.gateways;
  await one.ok('PUT', '/v1/streams/shared');
  const id = await other.subscribe('stream("shared")/n');
  for (let n = 0; n < 10; n++)
    await Promise.all([one, other].map((gateway) => gateway.publish('shared', readings(n, n + 1), `key ${n}`)));
  await other.ok('POST', '/v1/streams/shared/end');
  expect(await one.results(id, 'csv')).toBe('n\n0\n1\n2\n3\n4\n5\n6\n7\n8\n9\n');
});

test('the topics of a removed subscription and stream are deleted', async () => {
  const before = await allTopicsOf(cluster.name);
  const added = async () =>
    (await allTopicsOf(cluster.name))
      .filter((topic) => !before.includes(topic))
      .map((topic) => topic.split('.')[0])
      .sort();
  await cluster.api.ok('PUT', '/v1/streams/brief', { partitions: 2 });
  const id = await cluster.api.subscribe('stream("brief")');
  expect(await added()).toEqual(['checkpoint', 'checkpoint', 'checkpoint', 'exchange', 'ledger', 'results', 'stream']);
  await cluster.api.ok('DELETE', `/v1/subscriptions/${id}`);
  await eventually(async () => expect(await added()).toEqual(['ledger', 'stream']));
  await cluster.api.ok('DELETE', '/v1/streams/brief');
  await eventually(async () => expect(await added()).toEqual([]));
});

test('deliveries that come at once share a connector, and only one gets a topic that several want', async () => {
  const { api } = cluster;
  await api.ok('PUT', '/v1/streams/rush');
  const answers = await Promise.all(
    ['one', 'two', 'same', 'same', 'same'].map((topic) =>
      api.call('POST', '/v1/subscriptions', { query: 'stream("rush")', deliver: [{ type: 'kafka', topic }] }),
    ),
  );
  expect(answers.map(({ status }) => status).sort()).toEqual([201, 201, 201, 409, 409]);
  expect((await topicsOf(cluster.name)).filter((topic) => topic.endsWith('.delivery'))).toHaveLength(1);
  await api.publish('rush', readings(0, 3));
  for (const { json } of answers.filter(({ status }) => status === 201))
    await api.reaches(json.id, { deliveries: [{ delivered: 3 }] });
});

test('a Kafka delivery that is removed and added again has a new topic, which stays', async () => {
  const { api } = cluster;
  const delivery = { type: 'kafka', topic: 'again' };
  await api.ok('PUT', '/v1/streams/again');
  const id = await api.subscribe('stream("again")/n', { deliver: [delivery] });
  await api.publish('again', readings(0, 1));
  await api.reaches(id, { deliveries: [{ delivered: 1 }] });
  await api.ok('DELETE', `/v1/subscriptions/${id}/deliveries/1`);
  await api.ok('POST', `/v1/subscriptions/${id}/deliveries`, delivery);
  await api.publish('again', readings(1, 2));
  await api.reaches(id, { deliveries: [{ delivered: 1 }] });
  expect(String(await consume(services.kafka.address, `${cluster.name}.out.again`))).toBe('{"n":1}\n');
});

test('a peer is killed in the middle of a join, and while a view is being replaced', async () => {
  const { api } = cluster;
  const streams = { lefts: itemsAt(range(0, 600)), rights: itemsAt(range(0, 200).map((t) => 3 * t + 1)) };
  const publish = async (from: number, to: number) => {
    for (const [name, items] of Object.entries(streams))
      await api.publish(name, ndjsonOf(items.filter(({ t }) => t >= from && t < to)));
  };
  for (const name of Object.keys(streams)) await api.ok('PUT', `/v1/streams/${name}`, { peer: 'b' });
  const join = await api.subscribe(bandJoin('lefts', 'rights'));
  const view = await api.subscribe('CREATE VIEW times AS SELECT t, 0 AS tag FROM lefts');
  const reader = await api.subscribe('SELECT t, tag FROM times');
  await publish(0, 200);
  for (const id of [join, view]) await api.reaches(id, { seen: 200, peers: ['b'] });
  await publish(200, 300);
  await cluster.role('b').kill('SIGKILL');
  await publish(300, 400);
  await api.subscribe('CREATE OR REPLACE VIEW times AS SELECT t, 1 AS tag FROM lefts');
  await publish(400, 600);
  for (const name of Object.keys(streams)) await api.ok('POST', `/v1/streams/${name}/end`);
  await expectBandJoin(api, join, streams.lefts, streams.rights);
  const results = await api.results(reader, 'csv');
  expect(results).toMatch(/^t,tag\n(\d+,0\n){200,300}(\d+,1\n)+$/);
  expect(results.match(/^\d+/gm)!.map(Number)).toEqual(range(0, 600));
  await cluster.addPeer('b');
});

test('every role logs JSON lines only', () => {
  for (const { stderr } of cluster.roles.values()) {
    for (const line of stderr.trim().split('\n'))
      expect(JSON.parse(line)).toMatchObject({
        level: expect.any(String),
        role: expect.any(String),
        time: expect.any(String),
        msg: expect.any(String),
      });
  }
});

test.each<[Record<string, string>, number, RegExp]>([
  [{ STARGLOBE_KAFKA: '' }, 2, /STARGLOBE_KAFKA must be set/],
  [{ STARGLOBE_KAFKA: 'kafka' }, 2, /STARGLOBE_KAFKA must be Kafka's brokers/],
  [{ STARGLOBE_CLUSTER: 'a b' }, 2, /STARGLOBE_CLUSTER must be/],
  [{ STARGLOBE_DATABASE_URL: 'mysql://x' }, 2, /STARGLOBE_DATABASE_URL must be/],
  [{ STARGLOBE_DATABASE_URL: `${services.postgres.url}x` }, 1, /database "postgresx" does not exist/],
  [{ STARGLOBE_REPLICATION_FACTOR: '0' }, 2, /STARGLOBE_REPLICATION_FACTOR must be/],
  [{ STARGLOBE_REPLICATION_FACTOR: '3' }, 1, /replication factor is larger/],
  [{ STARGLOBE_RETENTION_SECONDS: 'week' }, 2, /STARGLOBE_RETENTION_SECONDS/],
  [{ STARGLOBE_KAFKA_SASL: 'kerberos' }, 2, /STARGLOBE_KAFKA_SASL must be one of/],
  [{ STARGLOBE_KAFKA_SASL: 'PLAIN', STARGLOBE_KAFKA_USERNAME: 'u' }, 2, /STARGLOBE_KAFKA_PASSWORD must be set/],
  [{ STARGLOBE_KAFKA_CA_FILE: 'LICENSE' }, 2, /STARGLOBE_KAFKA_CA_FILE can't be used/],
])('%j is refused at the start, in one line', async (settings, status, message) => {
  const ended = await starglobe(['optimizer'], '', { ...services.settings, ...settings });
  expect(ended).toMatchObject({ status, stderr: expect.stringMatching(message) });
  expect(ended.stderr.trim()).not.toContain('\n');
});

test('the peer that takes over from a killed one loads the latest catalogue, and no match is lost or repeated', async () => {
  const { api } = cluster;
  const upload = (name: string) =>
    api.ok('PUT', '/v1/catalogs/moving', watchlist(name), { 'content-type': 'text/csv' });
  await api.ok('PUT', '/v1/streams/moving', { peer: 'b' });
  await upload('a');
  const id = await api.subscribe(matching('moving', 'moving'));
  await api.publish('moving', alert(1));
  await api.reaches(id, { emitted: 1, peers: ['b'] });
  await cluster.role('b').kill('SIGKILL');
  expect(await upload('b')).toMatchObject({ version: 2, inForce: true });
  await api.publish('moving', alert(2));
  await api.ok('POST', '/v1/streams/moving/end');
  expect(await valuesOf(api, id)).toEqual(['1a', '2b']);
});

// Last, since it closes the hub.
test('a token that one gateway makes or revokes holds on the other, also without the optimizer', async () => {
  const [one, other] = cluster.gateways;
  const admin = await userOf(one, 'operations', ['admin']);
  const user = await userOf(admin, 'ztf', ['subscribe', 'publish:guarded']);
  const there = new Api(other.url, user.token);
  await there.ok('PUT', '/v1/streams/guarded', { private: true });
  expect((await other.call('GET', '/v1/streams')).status).toBe(401);
  const open = await follow(there, `/v1/subscriptions/${await there.subscribe('stream("guarded")/n')}/results`);
  await there.publish('guarded', readings(5, 6));
  await eventually(() => expect(open.text).toContain('{"n":5}'));
  await admin.ok('DELETE', `/v1/tokens/${user.id}`);
  await eventually(() => expect(open.ended).toBe(true));

  const next = new Api(other.url, (await userOf(admin, 'ztf', ['publish:guarded'])).token);
  await next.publish('guarded', readings(6, 7));
  await cluster.role('optimizer').kill('SIGKILL');
  expect(await next.publish('guarded', readings(7, 8))).toEqual({ accepted: 1 });
  expect((await there.call('POST', '/v1/streams/guarded/items', readings(8, 9))).status).toBe(401);
});
