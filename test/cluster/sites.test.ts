import { cpSync, createWriteStream, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { setTimeout } from 'node:timers/promises';
import { photonDocument } from '../../apps/cli/src/demo/photons.js';
import type { ScenarioReport } from '../../apps/cli/src/scenario/report.js';
import type { FlowInfo, Network } from '#control';
import { createKafka, type KafkaBroker } from '../../services/kafka.js';
import { eventually, runAlone, scratchFolder, starglobe } from '../support/command.js';
import { byStar, queriesOn, readings } from '../support/feed.js';
import { allTopicsOf, Cluster, messagesIn, services, topicsOf } from './support/cluster.js';

const NEAR_PEERS = ['0', '2', '4', '6'];
const FAR_PEERS = ['1', '3', '5', '7'];
const OF_EACH_SITE = ['results', 'results-index'];
let farBroker: KafkaBroker;
let cluster: Cluster;

const ofKind = (kind: string, topics: Iterable<string>) => [...topics].filter((topic) => topic.startsWith(`${kind}.`));

/** All topics that each site has had at some time until the work is done. */
async function topicsDuring(work: Promise<unknown>) {
  const near = new Set<string>();
  const far = new Set<string>();
  const done = work.then(() => true);
  do {
    for (const topic of await allTopicsOf(cluster.name)) near.add(topic);
    for (const topic of await allTopicsOf(cluster.name, farBroker.address)) far.add(topic);
  } while (!(await Promise.race([done, setTimeout(200, false)])));
  return { near, far };
}

// A block's hooks run before the scratch folders go, and the broker's process id is kept in one of those.
describe('with the odd peers on a Kafka cluster of their own', () => {
  beforeAll(async () => {
    [farBroker] = await createKafka(scratchFolder());
    await farBroker.start();
    const farSettings = Object.fromEntries(FAR_PEERS.map((id) => [id, { STARGLOBE_PEER_KAFKA: farBroker.address }]));
    cluster = new Cluster(services.settings, farSettings);
    await cluster.launch([...NEAR_PEERS, ...FAR_PEERS]);
  });

  afterAll(() => Promise.all([cluster?.stop(), farBroker?.stop('SIGKILL')]));

  test('the Vela scenario gives what each query gives alone, and sends a small part of the stream', async () => {
    // The example's own photons are too few to fill the longest window.
    const folder = scratchFolder();
    const count = 20_000;
    const at = (path: string) => join(folder, path);
    cpSync('examples', folder, { recursive: true });
    await pipeline(photonDocument(count), createWriteStream(at('photons.xml')));

    const options = ['--url', cluster.api.url, '--once', '--out', at('shared')];
    const playing = starglobe(['scenario', 'run', at('scenarios/vela.xml'), ...options]);
    const { near, far } = await topicsDuring(playing);
    expect(await playing).toMatchObject({ status: 0, stderr: '' });

    await starglobe(['run', at('vela'), '--stream', `photons=${at('photons.xml')}`, '--out', at('alone')]);
    const { queries, links }: ScenarioReport = JSON.parse(readFileSync(at('shared/report.json'), 'utf8'));
    expect(queries.map(({ id, status, reused }) => [id, status, reused])).toEqual([
      ['vela', 'installed', false],
      ['rxj', 'installed', true],
      ['rxj-energy', 'installed', true],
      ['rxj-trend', 'installed', true],
      ['rxj-light-curve', 'installed', true],
    ]);
    const resultsOf = (run: string, id: string) => readFileSync(at(`${run}/${id}.xml`), 'utf8');
    for (const { id, results } of queries) {
      expect(results).toBeGreaterThan(10);
      expect(resultsOf('shared', id)).toBe(resultsOf('alone', id));
    }

    // The stream enters at 0, and the subscribers are at 1, 3, 7, 6 and 5.
    const counts = (kind: string) => [near, far].map((topics) => ofKind(kind, topics).length);
    expect(counts('stream')).toEqual([1, 0]);
    expect(counts('results')).toEqual([1, 4]);
    expect(Math.min(...counts('flow'))).toBeGreaterThan(0);
    expect([...far].filter((topic) => near.has(topic)).sort()).toEqual(OF_EACH_SITE);

    const velaPhotons = resultsOf('alone', 'vela').match(/<vela_photon>/g)!.length;
    // Vela's photons leave the source once, with a few more that carry the clock for the light curve.
    const sent = links.filter(({ from, items }) => from === '0' && items > 0);
    expect(sent).toMatchObject([{ to: '1' }]);
    expect(sent[0].items).toBeGreaterThanOrEqual(velaPhotons);
    expect(sent[0].items).toBeLessThan(1.01 * velaPhotons);
    // A copy for each query and each hop from 0 to its subscriber.
    const wholeCopies = 1 + 2 + 3 + 2 + 2;
    const total = (what: 'items' | 'bytes') => links.reduce((sum, link) => sum + link[what], 0);
    expect(total('items')).toBeLessThan((wholeCopies * count) / 10);
    expect(total('bytes')).toBeLessThan((wholeCopies * statSync(at('photons.xml')).size) / 15);

    await eventually(async () =>
      expect((await allTopicsOf(cluster.name, farBroker.address)).sort()).toEqual(OF_EACH_SITE),
    );
    expect(await cluster.api.ok('GET', '/v1/network')).toMatchObject({ links: [], pipelines: [] });
  });

  test('a stream with partitions that enters at the far site is stored there, and shared at the near one', async () => {
    const { api } = cluster;
    await api.ok('PUT', '/v1/streams/parts', { peer: '5', partitions: 2, key: 'star' });
    await api.ok('PUT', '/v1/network/links/5/4', {});
    const queries = queriesOn('parts').slice(0, 2);
    const ids: string[] = [];
    for (const query of queries) ids.push(await api.subscribe(query, { peer: '4' }));
    await api.publish('parts', readings(0, 1000));
    await api.ok('POST', '/v1/streams/parts/end');
    for (const [i, query] of queries.entries())
      expect(byStar(await api.results(ids[i]))).toEqual(byStar(await runAlone(query, 'parts', readings(0, 1000))));
    expect(ofKind('stream.parts', await topicsOf(cluster.name, farBroker.address))).toHaveLength(1);
    expect(ofKind('stream.parts', await topicsOf(cluster.name))).toEqual([]);
    for (const id of ids) await api.ok('DELETE', `/v1/subscriptions/${id}`);
  });

  test('a peer in the middle of a shared route is killed under a feed, and nothing is lost or repeated', async () => {
    const { api } = cluster;
    await api.ok('PUT', '/v1/streams/s', { peer: '0' });
    await api.ok('PUT', '/v1/streams/s/statistics?rate=1000&live=false', readings(0, 1000));
    for (const link of ['0/1', '1/3', '3/2']) await api.ok('PUT', `/v1/network/links/${link}`, {});
    const wishes = [
      { peer: '3', query: 'for $r in stream("s") where $r/flux > 50 return <r>{$r/n} {$r/time} {$r/flux}</r>' },
      { peer: '2', query: queriesOn('s')[2] },
      { peer: '2', query: 'for $w in stream("s")[flux > 400] |count 20 step 10| return <w>{sum($w/n)}</w>' },
    ];
    const ids: string[] = [];
    for (const { query, peer } of wishes) ids.push(await api.subscribe(query, { peer }));
    for (const id of ids) await api.reaches(id, { reused: id !== ids[0], peers: expect.arrayContaining(['1']) });

    let count = 0;
    let isFeeding = true;
    const feeding = (async () => {
      while (isFeeding) await api.publish('s', readings(count, (count += 37))).then(() => setTimeout(20));
    })();
    const allGetFurther = async () => {
      const mark = count + 200;
      for (const id of ids)
        await eventually(async () =>
          expect((await api.ok('GET', `/v1/subscriptions/${id}`)).seen).toBeGreaterThan(mark),
        );
    };
    try {
      await allGetFurther();
      await cluster.role('1').kill('SIGKILL');
      await allGetFurther();
    } finally {
      isFeeding = false;
      await feeding;
    }
    await api.ok('POST', '/v1/streams/s/end');
    for (const [i, { query }] of wishes.entries())
      expect(await api.results(ids[i])).toBe(await runAlone(query, 's', readings(0, count)));

    const { peers, moves }: Network = await api.ok('GET', '/v1/network');
    expect(peers.find(({ id }) => id === '1')).toMatchObject({ state: 'lost' });
    expect(moves.failover).toBeGreaterThan(0);
    // Whoever stands in for 1 goes on writing to the far site.
    const flows: FlowInfo[] = (await api.ok('GET', '/v1/network/flows')).items;
    const farTopics = ofKind('flow', await topicsOf(cluster.name, farBroker.address));
    expect(farTopics).toHaveLength(flows.filter(({ from }) => FAR_PEERS.includes(from)).length);
    for (const topic of farTopics) expect(await messagesIn(cluster.name, topic, farBroker.address)).toBeGreaterThan(0);
  });
});
