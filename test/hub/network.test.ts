import { setTimeout } from 'node:timers/promises';
import type { FlowInfo, Network } from '#control';
import { flowAnswer, networkAnswer } from '../../apps/gateway/src/schemas/network-schemas.js';
import { explanationAnswer } from '../../apps/gateway/src/schemas/subscription-schemas.js';
import { serve, type Api } from '../support/api.js';
import { eventually, runAlone, scratchFolder, starglobe, type Command } from '../support/command.js';
import { readings, rowsOf } from '../support/feed.js';

const data = scratchFolder();
let api: Api;
let command: Command;

const start = async () => ({ api, command } = await serve(data, ['--peers', '4']));
const network = (): Promise<Network> => api.ok('GET', '/v1/network');
const flows = async (): Promise<FlowInfo[]> => (await api.ok('GET', '/v1/network/flows')).items;
const unsubscribe = (id: string) => api.ok('DELETE', `/v1/subscriptions/${id}`);
const end = () => api.ok('POST', '/v1/streams/s/end');

/** Any thousand readings in a row have each flux from 0 to 999 once, so `1000 - least` of them pass. */
const brighter = (least: number) => `for $r in stream("s")[flux >= ${least}] return <r>{$r/n} {$r/flux}</r>`;
const summed = (window: string) => `for $w in stream("s")[flux >= 600] |count ${window}| return <w>{sum($w/n)}</w>`;

/** Links by "from/to", with their bandwidths. */
async function link(bandwidths: Record<string, number | null>) {
  for (const [ends, bandwidth] of Object.entries(bandwidths))
    await api.ok('PUT', `/v1/network/links/${ends}`, { bandwidth });
}

/** Each flow as "from/to", with the least flux that it carries. */
async function sieves() {
  return (await flows()).map(({ from, to, content }) => `${from}/${to} ${/flux >= (\d+)/.exec(content)?.[1]}`).sort();
}

async function cli(...args: string[]) {
  const { status, stdout, stderr } = await starglobe([...args, '--url', api.url]);
  expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
  return stdout;
}

async function expectResults(id: string, query: string, items: string) {
  const expected = await runAlone(query, 's', items);
  expect(expected).not.toBe('');
  expect(await api.results(id)).toBe(expected);
}

beforeAll(start);

beforeEach(async () => {
  await api.ok('PUT', '/v1/streams/s', { peer: '0' });
  await api.ok('PUT', '/v1/streams/s/statistics?rate=1000&live=false', readings(0, 1000));
});

afterEach(async () => {
  for (const { id } of (await api.ok('GET', '/v1/subscriptions')).items) await unsubscribe(id);
  await api.ok('DELETE', '/v1/streams/s');
  const { links, peers } = await network();
  for (const { from, to } of links) await api.ok('DELETE', `/v1/network/links/${from}/${to}`);
  for (const { id } of peers) await api.ok('PUT', `/v1/network/peers/${id}`, { capacity: null });
});

test('links, capacities, statistics and shared flows with open windows survive a crash', async () => {
  await cli('network', 'link', '0', '1', '--bandwidth', '125000', '--both');
  await cli('network', 'capacity', '1', '0.5');
  await link({ '1/2': null, '2/3': null });
  const wishes = [
    { peer: '1', query: brighter(500) },
    { peer: '2', query: summed('20 step 10') },
    { peer: '3', query: summed('60 step 40') },
  ];
  const ids: string[] = [];
  for (const { query, peer } of wishes) ids.push(await api.subscribe(query, { peer }));
  await api.publish('s', readings(0, 1013));
  for (const id of ids) await api.reaches(id, { seen: 1013, reused: id !== ids[0] });
  const plans = async () => (await flows()).map((flow) => ({ ...flow, carried: undefined, measured: undefined }));
  const before = await plans();
  expect(before.filter(({ operator }) => operator === 'aggregate')).toHaveLength(1);

  await api.publish('s', readings(1013, 1500));
  await command.kill('SIGKILL');
  await start();
  expect(await plans()).toEqual(before);
  const shown = await cli('network', 'show');
  expect([...shown.matchAll(/^(\d -> \d) +(any|\d+ kB\/s)/gm)].map(([, ends, limit]) => [ends, limit])).toEqual([
    ['0 -> 1', '125 kB/s'],
    ['1 -> 0', '125 kB/s'],
    ['1 -> 2', 'any'],
    ['2 -> 3', 'any'],
  ]);
  expect([...shown.matchAll(/^\d +up +(\S+)/gm)].map(([, cores]) => cores)).toEqual(['any', '0.5', 'any', 'any']);

  await api.publish('s', readings(1500, 3000));
  await end();
  for (const [i, { query }] of wishes.entries()) await expectResults(ids[i], query, readings(0, 3000));
});

/** A peer that hears of a subscription after the items reads them over the link once more. */
function untilTakenUp() {
  return eventually(async () => expect((await network()).pipelines.filter(({ starting }) => starting > 0)).toEqual([]));
}

test('a flow is reused, widened, narrowed and stopped as subscriptions come and go, and no result changes', async () => {
  await link({ '0/1': null, '1/2': null });
  let count = 0;
  const publish = () => untilTakenUp().then(() => api.publish('s', readings(count, (count += 1000))));
  const first = await api.subscribe(brighter(600), { peer: '1' });
  await publish();
  expect(await sieves()).toEqual(['0/1 600']);

  const narrow = await api.subscribe(brighter(900), { peer: '2' });
  await publish();
  expect(await sieves()).toEqual(['0/1 600', '1/2 900']);

  const wide = await api.subscribe(brighter(500), { peer: '1' });
  await publish();
  expect(await sieves()).toEqual(['0/1 500', '1/2 900']);
  await api.reaches(wide, { reused: true, seen: 1000, emitted: 500 });

  await unsubscribe(wide);
  await publish();
  expect(await sieves()).toEqual(['0/1 600', '1/2 900']);
  await api.reaches(first, { reused: false, seen: 4000, emitted: 4 * 400 });

  await unsubscribe(first);
  await publish();
  expect(await sieves()).toEqual(['0/1 900', '1/2 900']);
  await end();
  await expectResults(narrow, brighter(900), readings(1000, count));
  await eventually(async () =>
    expect((await flows()).find(({ from }) => from === '0')?.carried.items).toBe(400 + 400 + 500 + 400 + 100),
  );

  await unsubscribe(narrow);
  expect(await flows()).toEqual([]);
});

test('subscriptions that come at once share a flow, and one that is refused harms none of them', async () => {
  await link({ '0/1': null });
  const leasts = [900, 800, 950, 700, 850];
  const answers = await Promise.all(
    leasts.map((least) =>
      api.call('POST', '/v1/subscriptions', { query: brighter(least), peer: least === 950 ? '2' : '1' }),
    ),
  );
  expect(answers.map(({ status }) => status)).toEqual([201, 201, 409, 201, 201]);
  expect(await sieves()).toEqual(['0/1 700']);
  await api.publish('s', readings(0, 1000));
  await end();
  for (const i of [0, 1, 3, 4]) expect(rowsOf(await api.results(answers[i].json.id))).toHaveLength(1000 - leasts[i]);
});

test('a replay gets its past, and then joins the flow that is there', async () => {
  await link({ '0/1': null });
  await api.publish('s', readings(0, 1000));
  await api.subscribe(brighter(500), { peer: '1' });
  await api.publish('s', readings(1000, 2000));
  const id = await api.subscribe(brighter(700), { peer: '1', from: 'start' });
  await api.publish('s', readings(2000, 3000));
  await eventually(async () => expect(await sieves()).toEqual(['0/1 500']));
  await end();
  await expectResults(id, brighter(700), readings(0, 3000));
});

test.each([
  ['conventional', 2 * 1000, 1000],
  ['shortest-path', 500 + 200, 200],
  ['cost-based', 500, 200],
])('under %s, the links are metered at %d and %d items', async (strategy, ...items) => {
  await link({ '0/1': null, '1/2': null, '2/3': null });
  const before = (await network()).links;
  const wide = await api.subscribe(brighter(500), { peer: '1', strategy });
  const narrow = await api.subscribe(brighter(800), { peer: '2', strategy });
  await untilTakenUp();
  await api.publish('s', readings(0, 1000));
  await api.reaches(wide, { emitted: 500 });
  await api.reaches(narrow, { emitted: 200 });
  const { links } = await eventually(async () => {
    const now = await network();
    expect(now.links.map(({ carried }, i) => carried.items - before[i].carried.items)).toEqual([...items, 0]);
    expect(networkAnswer.parse(now)).toEqual(now);
    return now;
  });
  expect(await api.ok('GET', '/metrics')).toContain(
    `\nstarglobe_link_items_total{from="0",to="1"} ${links[0].carried.items}\n`,
  );

  // A whole copy is the text as it was sent, in an envelope. The others need half its items and half their columns.
  const share = (links[0].carried.bytes - before[0].carried.bytes) / readings(0, 1000).length;
  expect(share).toBeGreaterThan(strategy === 'conventional' ? 2 : 0);
  expect(share).toBeLessThan(strategy === 'conventional' ? 2.1 : 0.5);
});

test('what does not fit goes round a full link or peer, or is refused with its name', async () => {
  const refusal = async (peer: string, strategy?: string) => {
    const { status, json } = await api.call('POST', '/v1/subscriptions', { query: brighter(500), peer, strategy });
    expect(status).toBe(409);
    return json.detail;
  };
  await link({ '0/3': 100 });
  expect(await refusal('3')).toMatch(/the link from "0" to "3" would have to carry \d+ bytes .* has room for 100\./);
  expect(await refusal('2')).toContain('no links lead from the stream\'s peer "0" to "2"');

  await link({ '0/1': null, '0/2': null, '1/3': null, '2/3': null });
  await api.ok('PUT', '/v1/network/peers/1', { capacity: 1e-9 });
  expect(await refusal('1')).toMatch(/the peer "1" would need \S+ cores, and has 1e-9/);
  expect(await refusal('3', 'shortest-path')).toContain('the link from "0" to "3"');
  expect([await flows(), (await api.ok('GET', '/v1/subscriptions')).items]).toEqual([[], []]);

  const id = await api.subscribe(brighter(500), { peer: '3' });
  expect(await sieves()).toEqual(['0/2 500', '2/3 500']);
  expect(await cli('explain', '--id', id)).toMatch(/^Not chosen:\n.* 0 -> 3; but the link from "0" to "3" would/m);
});

test('unlinking moves a running subscription to another way, and is refused when there is none', async () => {
  await link({ '0/3': null, '0/1': null, '1/3': null });
  const queries = [brighter(500), summed('20 step 10')];
  const ids = [await api.subscribe(queries[0], { peer: '3' }), await api.subscribe(queries[1], { peer: '3' })];

  let count = 0;
  let isFeeding = true;
  const feeding = (async () => {
    while (isFeeding) await api.publish('s', readings(count, (count += 37))).then(() => setTimeout(20));
  })();
  const flowsOver = (ways: string[]) =>
    eventually(async () => {
      expect(await sieves()).toEqual(ways);
      for (const { carried } of await flows()) expect(carried.items).toBeGreaterThan(0);
    });
  try {
    await flowsOver(['0/3 500']);
    await cli('network', 'unlink', '0', '3');
    await flowsOver(['0/1 500', '1/3 500']);
    expect(await starglobe(['network', 'unlink', '1', '3', '--url', api.url])).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(`^error: The subscription (${ids.join('|')}) has no other route`),
    });
  } finally {
    isFeeding = false;
    await feeding;
  }
  expect((await network()).links.map(({ from, to }) => `${from}/${to}`)).toEqual(['0/1', '1/3']);
  await end();
  for (const [i, query] of queries.entries()) await expectResults(ids[i], query, readings(0, count));
});

test('a stream that is published in one go is sampled, and its finished subscription needs no route', async () => {
  await api.ok('DELETE', '/v1/streams/s');
  await api.ok('PUT', '/v1/streams/s', { peer: '0' });
  await link({ '0/1': null });
  await api.publish('s', readings(0, 300));
  await end();
  const id = await api.subscribe(brighter(500), { peer: '1', from: 'start' });
  await expectResults(id, brighter(500), readings(0, 300));
  await eventually(async () =>
    expect(await api.ok('GET', '/v1/streams/s/statistics')).toMatchObject({ itemsPerSecond: 0, itemsSeen: 300 }),
  );
  await eventually(() => api.ok('DELETE', '/v1/network/links/0/1'));
});

test('explain shows what is reused, what lost, and the metered rates beside the estimates', async () => {
  await link({ '0/1': null, '1/2': null });
  const id = await api.subscribe(brighter(500), { peer: '1' });
  const explained = await cli('explain', '-e', brighter(800), '--peer', '2');
  expect(explained).toMatch(/^0 -> 1 +sieve +reused +500 items\/s, \S+ kB\/s +- .* flux >= 500$/m);
  expect(explained).toMatch(/^1 -> 2 +sieve +new +200 items\/s, \S+ kB\/s +- .* flux >= 800$/m);
  expect(explained).toMatch(/^Not chosen:\n.*: read the stream at 0, and send the items needed 0 -> 1 -> 2\.$/m);
  const costs = [...explained.matchAll(/at a cost of ([\d.]+) kB\/s/g)].map(([, cost]) => Number(cost));
  expect(costs.length).toBeGreaterThan(1);
  expect(costs[0]).toBeLessThan(Math.min(...costs.slice(1)));

  const widening = await api.ok('POST', '/v1/explain', { query: brighter(400), peer: '1' });
  expect(explanationAnswer.parse(widening)).toEqual(widening);
  expect(widening.route.flows).toMatchObject([{ origin: 'widened', estimated: { items: expect.closeTo(600) } }]);
  expect(await sieves()).toEqual(['0/1 500']);

  await api.publish('s', readings(0, 1000));
  const [flow] = await eventually(async () => {
    const now = await flows();
    expect(now).toMatchObject([{ carried: { items: 500 } }]);
    return now;
  });
  expect(flowAnswer.parse(flow)).toEqual(flow);
  // Rates are taken over one to ten seconds.
  expect(flow.measured.items).toBeGreaterThanOrEqual(500 / 10);
  expect(flow.measured.items).toBeLessThanOrEqual(500);
  expect(await cli('explain', '--id', id)).toMatch(/^0 -> 1 +sieve +new +500 items\/s, \S+ kB\/s +[\d.]+ items\/s, /m);
});

test('live statistics follow a flare, and its flow leaves the link that has become too full', async () => {
  const statistics = () => api.ok('GET', '/v1/streams/s/statistics');
  await api.ok('PUT', '/v1/streams/s/statistics?rate=2', readings(0, 1000));
  await link({ '0/3': 500, '0/1': null, '1/3': null });
  const id = await api.subscribe(brighter(900), { peer: '3' });
  expect(await sieves()).toEqual(['0/3 900']);

  const flare = (from: number, to: number) => readings(from, to).replace(/(?<="flux":)\d+/g, (n) => `${+n + 1000}`);
  let count = 0;
  await eventually(async () => {
    await api.publish('s', flare(count, (count += 100)));
    expect(await sieves()).toEqual(['0/1 900', '1/3 900']);
  });
  const { live, itemsPerSecond, histograms } = await statistics();
  expect(live).toBe(true);
  expect(itemsPerSecond).toBeGreaterThan(2);
  expect(histograms.find(({ path }: { path: string }) => path === 'flux').bounds[0]).toBeGreaterThanOrEqual(1000);
  expect((await network()).links.map(({ estimatedBytes }) => estimatedBytes > 500)).toEqual([true, false, true]);
  await end();
  await expectResults(id, brighter(900), flare(0, count));
});

test("a stream can't move while it flows over links", async () => {
  await link({ '0/1': null });
  await api.subscribe(brighter(500), { peer: '1' });
  expect((await api.call('PUT', '/v1/streams/s', { peer: '1' })).json).toMatchObject({
    status: 409,
    detail: expect.stringContaining('flows from "0" to other peers'),
  });
});

test.each<[string, string, unknown, number, RegExp]>([
  ['PUT', '/v1/network/links/0/0', {}, 400, /two different peers/],
  ['PUT', '/v1/network/links/0/9', {}, 400, /No peer "9"/],
  ['PUT', '/v1/network/links/0/1', { bandwidth: 0 }, 400, /"bandwidth"/],
  ['PUT', '/v1/network/links/0/1', { bandwith: 1 }, 400, /Did you mean "bandwidth"\?/],
  ['DELETE', '/v1/network/links/0/1', undefined, 404, /no link from "0" to "1"/],
  ['PUT', '/v1/network/peers/9', { capacity: 1 }, 400, /No peer "9"/],
  ['PUT', '/v1/network/peers/1', { capacity: -1 }, 400, /"capacity"/],
  ['GET', '/v1/network/flows?limit=0', undefined, 400, /"limit"/],
  ['PUT', '/v1/streams/s/statistics', readings(0, 1), 400, /"rate": give the items a second/],
  ['PUT', '/v1/streams/s/statistics?rate=5', ' ', 400, /no items/],
  ['GET', '/v1/streams/t/statistics', undefined, 404, /no stream "t"/],
  ['POST', '/v1/subscriptions', { query: 'stream("s")', strategy: 'cheap' }, 400, /"strategy".*"cost-based"/],
  ['POST', '/v1/explain', { query: 'stream("s")', peer: '9' }, 400, /No peer "9"/],
  ['GET', '/v1/subscriptions/1/explanation', undefined, 404, /no subscription/],
])('%s %s is refused as a problem (%#)', async (method, path, body, status, detail) => {
  expect(await api.call(method, path, body)).toMatchObject({
    status,
    type: expect.stringContaining('problem+json'),
    json: { status, detail: expect.stringMatching(detail) },
  });
});

test('a cone reuses the flow of a box or a cone around it, and a cross-match runs on the way', async () => {
  const grid = Array.from({ length: 1000 }, (_, n) => ({ n, ra: 100 + (n % 50), dec: Math.floor(n / 50) - 55 }));
  const items = grid.map((item) => `${JSON.stringify(item)}\n`).join('');
  await api.ok('PUT', '/v1/streams/s/statistics?rate=1000&live=false', items);
  await api.ok('PUT', '/v1/catalogs/spots', 'ra,dec\n130,-45\n101,-54\n', { 'content-type': 'text/csv' });
  await link({ '0/1': null, '1/2': null, '2/3': null });
  const within = (test: string) => `for $p in stream("s")[${test}] return <p>{$p/n} {$p/ra} {$p/dec}</p>`;
  const queries = [
    within('ra >= 120 and ra <= 138 and dec >= -49 and dec <= -40'),
    within('sky:in-cone(ra, dec, 130, -45, 3)'),
    within('sky:distance(130.5, -45, ra, dec) < 1.2'),
  ];
  const ids: string[] = [];
  for (const [i, query] of queries.entries()) ids.push(await api.subscribe(query, { peer: String(i + 1) }));
  const matcher =
    'for $p in stream("s"), $c in catalog("spots") where sky:in-cone($p/ra, $p/dec, $c/ra, $c/dec, 0.1) return $p/n';
  const matching = await api.subscribe(matcher, { peer: '3', prefer: 'traffic' });
  await api.publish('s', items);
  await end();
  for (const [i, id] of ids.entries()) {
    await expectResults(id, queries[i], items);
    await api.reaches(id, { reused: i > 0 });
  }
  expect(await api.results(matching)).toBe('{"n":51}\n{"n":530}\n');
  expect(
    (await flows())
      .map(({ from, to, content }) => `${from}/${to} ${/results|dec >= -49|in-cone|distance/.exec(content)}`)
      .sort(),
  ).toEqual([
    '0/0 results',
    '0/1 dec >= -49',
    '0/1 results',
    '1/2 in-cone',
    '1/2 results',
    '2/3 distance',
    '2/3 results',
  ]);
});
