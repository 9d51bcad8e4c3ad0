import { execFileSync } from 'node:child_process';
import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createKafka, type KafkaBroker } from '../../services/kafka.js';
import { eventually, scratchFolder, starglobe } from '../support/command.js';
import { range, readings, rowsOf } from '../support/feed.js';
import { Cluster, services, topicsOf } from './support/cluster.js';

const SUMS = 'for $w in stream("s") |count 4| return <n>{sum($w/n)}</n>';
/** What that gives for the items whose `n` are 0, 1, 2 and so on. */
const sumsOf = (items: number) => range(0, Math.floor(items / 4)).map((window) => 16 * window + 6);
const CSV = { 'content-type': 'text/csv' };

// A block's hooks run before the scratch folders go, and the broker's process id is kept in one of those.
describe("a cluster's backup", () => {
  const brokerFolder = scratchFolder();
  let broker: KafkaBroker;
  let cluster: Cluster;
  let count = 0;
  let sums: string;

  const settings = () => ({ ...services.settings, STARGLOBE_KAFKA: broker.address });
  const restore = (args: string[], more = {}) =>
    starglobe(['restore', ...args], '', { ...settings(), STARGLOBE_CLUSTER: cluster.name, ...more });
  const publish = () => cluster.api.publish('s', readings(count, (count += 7)));
  const resultsOf = async (id: string) =>
    rowsOf(await cluster.api.ok('GET', `/v1/subscriptions/${id}/results?format=ndjson`)).map(({ n }) => n);
  const expectResults = (id: string, expected: number[]) =>
    eventually(async () => expect(await resultsOf(id)).toEqual(expected));

  function dump() {
    const path = join(scratchFolder(), 'catalogue.sql');
    execFileSync('pg_dump', ['--schema', cluster.name, '--file', path, services.postgres.url]);
    return path;
  }

  async function startAgain(roles: Iterable<string>) {
    for (const role of roles) cluster.start(role);
    await cluster.role('optimizer').says(/leading/);
    await eventually(() => cluster.api.ok('GET', '/v1/streams/s'));
  }

  beforeAll(async () => {
    [broker] = await createKafka(brokerFolder);
    await broker.start();
    cluster = await new Cluster(settings()).launch(['a', 'b', 'c']);
    await cluster.api.ok('PUT', '/v1/streams/s', { peer: 'a' });
    sums = await cluster.api.subscribe(SUMS);
    await publish();
    await expectResults(sums, sumsOf(count));
  });

  afterAll(() => Promise.all([cluster?.stop(), broker?.stop('SIGKILL')]));

  test('of Postgres and Kafka together brings back the items, results and open windows of its time', async () => {
    const data = join(brokerFolder, 'kafka-1/data');
    const copy = join(scratchFolder(), 'data');
    await cluster.stop();
    const path = dump();
    await broker.stop('SIGTERM');
    cpSync(data, copy, { recursive: true });
    rmSync(data, { recursive: true });
    execFileSync('psql', ['--command', `DROP SCHEMA ${cluster.name} CASCADE`, services.postgres.url], {
      stdio: 'pipe',
    });

    cpSync(copy, data, { recursive: true });
    await broker.start();
    await eventually(async () => expect(await restore([path])).toMatchObject({ status: 0, stdout: '' }));
    await startAgain([...cluster.roles.keys()]);
    await publish();
    await expectResults(sums, sumsOf(count));
    expect(rowsOf(await cluster.api.stored('s')).map(({ n }) => n)).toEqual(range(0, count));
  });

  test('of Postgres alone is brought in step with all that has changed since, as often as it is restored', async () => {
    const { api } = cluster;
    await api.ok('PUT', '/v1/network/links/a/b', {});
    await api.ok('PUT', '/v1/catalogs/list', 'k\n1\n', CSV);
    await api.ok('PUT', '/v1/streams/brief');
    const subscribe = (query: string, more = {}) => api.subscribe(query, { from: 'start', ...more });
    const shippedItems = await subscribe(SUMS, { peer: 'b', strategy: 'conventional' });
    const shippedResults = await subscribe(SUMS, { peer: 'b', strategy: 'shortest-path' });
    const removed = await subscribe('stream("s")/flux');
    const onDeleted = await subscribe('stream("brief")');
    const matching = await subscribe('for $r in stream("s"), $l in catalog("list") return $r/n');
    const replaced = await subscribe('stream("s")/n', { name: 'view' });
    const reader = await subscribe('stream("view")');
    const idle = await subscribe('stream("s")/n', { requires: ['later'] });
    for (const id of [shippedItems, shippedResults, matching, replaced]) await api.reaches(id, { seen: count });
    const path = dump();

    const oldFlows = (await topicsOf(cluster.name, broker.address)).filter((topic) => topic.startsWith('flow.'));
    for (const link of ['a/c', 'c/b']) await api.ok('PUT', `/v1/network/links/${link}`, {});
    await api.ok('DELETE', '/v1/network/links/a/b');
    for (const id of [removed, onDeleted]) await api.ok('DELETE', `/v1/subscriptions/${id}`);
    await api.ok('DELETE', '/v1/streams/brief');
    for (let version = 2; version <= 6; version++) await api.ok('PUT', '/v1/catalogs/list', 'k\n1\n', CSV);
    const later = await api.subscribe('for $r in stream("s") return <n>{-$r/n}</n>', { name: 'view', replace: true });
    await api.ok('POST', `/v1/subscriptions/${sums}/migrate`, { peer: 'c' });
    const replacedAt = count;
    await publish();
    for (const id of [shippedItems, shippedResults, later]) await api.reaches(id, { seen: expect.any(Number), lag: 0 });
    await eventually(async () => {
      const topics = await topicsOf(cluster.name, broker.address);
      expect(oldFlows.filter((topic) => topics.includes(topic))).toHaveLength(1);
      expect(topics.filter((topic) => /^stream\.(brief|catalog)\./.test(topic))).toHaveLength(5);
    });
    const view = range(0, count).map((n) => (n < replacedAt ? n : -n));
    expect((await restore([path])).stderr).toMatch(/optimizer .* is running/);

    for (let round = 0; round < 2; round++) {
      await cluster.role('optimizer').kill('SIGTERM');
      const { status, stdout, stderr } = await restore([path]);
      expect({ status, stderr }).toEqual({ status: 0, stderr: expect.stringContaining('is restored') });
      for (const line of [
        `Removed the subscription ${removed}`,
        'Removed the stream "brief"',
        `${replaced} was changed after the dump. It has the dump's query, and is paused where the later query stopped`,
        `${matching} is paused. Upload the catalogue "list" again`,
        `${shippedResults} had another route`,
        `The topic ${cluster.name}.stream.catalog.`,
      ])
        expect(stdout).toContain(line);
      await startAgain(['optimizer']);
      await publish();
      view.push(...range(count - 7, count));
      await api.ok('PUT', '/v1/catalogs/list', 'k\n1\n', CSV);
      for (const id of [replaced, matching]) await api.ok('POST', `/v1/subscriptions/${id}/resume`);
      for (const id of [sums, shippedItems, shippedResults]) await expectResults(id, sumsOf(count));
      await expectResults(matching, range(0, count));
      for (const id of [replaced, reader]) await expectResults(id, view);
    }

    for (const id of [removed, onDeleted, later])
      expect((await api.call('GET', `/v1/subscriptions/${id}`)).status).toBe(404);
    await cluster.addPeer('d', '--label', 'later');
    await expectResults(idle, range(0, count));
    await api.ok('PATCH', `/v1/subscriptions/${shippedItems}`, { query: SUMS });
    await expectResults(await subscribe(SUMS, { peer: 'b' }), sumsOf(count));
  });

  test('is refused if it is cut off, or is of another cluster', async () => {
    await cluster.stop();
    const path = dump();
    const whole = readFileSync(path, 'utf8');
    writeFileSync(`${path}.cut`, whole.slice(0, whole.lastIndexOf('\\.\n')));
    for (const [args, more, message] of [
      [[`${path}.cut`], {}, /is cut off/],
      [[path], { STARGLOBE_CLUSTER: 'other' }, /could not be loaded as the metastore of "other"/],
      [[], { STARGLOBE_KAFKA: services.kafka.address }, /Kafka has none of the metastore's topics/],
    ] as const)
      expect(await restore([...args], more)).toMatchObject({ status: 1, stderr: expect.stringMatching(message) });
    const rows = (text: string) => text.match(/^COPY \S+\.(subscription|stream) [^]*?^\\\.$/gm);
    expect(rows(readFileSync(dump(), 'utf8'))).toEqual(rows(whole));
  });
});
