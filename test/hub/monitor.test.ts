import { createParser, type EventSourceMessage } from 'eventsource-parser';
import { footprintAnswer, overviewAnswer } from '../../apps/gateway/src/schemas/monitor-schemas.js';
import { serve, type Api } from '../support/api.js';
import { scratchFolder } from '../support/command.js';
import { readings } from '../support/feed.js';

const OVERVIEW = '/v1/network/overview';
const UUID = /[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}/g;
let api: Api;

const brighter = (least: number) => `for $r in stream("s")[flux >= ${least}] return <r>{$r/flux}</r>`;
const overview = () => api.ok('GET', OVERVIEW);
const footprint = async (query: string, view = '') =>
  api.ok('GET', `/v1/subscriptions/${await api.subscribe(query)}/footprint${view}`);

beforeAll(async () => {
  ({ api } = await serve(scratchFolder(), ['--peers', '3']));
  await api.ok('PUT', '/v1/streams/s', { peer: '0' });
  await api.ok('PUT', '/v1/streams/s/statistics?rate=1000&live=false', readings(0, 1000));
});

beforeEach(async () => {
  for (const ends of ['0/1', '1/2']) await api.ok('PUT', `/v1/network/links/${ends}`, { bandwidth: null });
});

afterEach(async () => {
  for (const { id } of (await api.ok('GET', '/v1/subscriptions')).items)
    await api.ok('DELETE', `/v1/subscriptions/${id}`);
});

test('the page and its files come with a strict policy, and no other file does', async () => {
  const page = await fetch(api.url);
  const policy = page.headers.get('content-security-policy');
  expect(policy).toMatch(/^default-src 'none'; script-src 'self';.*frame-ancestors 'none'/);
  expect(policy).not.toMatch(/unsafe|\*|https?:/);
  const files = (await page.text()).match(/monitor\/[\w.]+/g)!;
  expect(files).toHaveLength(3);
  for (const file of files) {
    const response = await fetch(`${api.url}/${file}`);
    expect(await response.text()).not.toBe('');
    const etag = response.headers.get('etag')!;
    expect((await api.call('GET', `/${file}`, undefined, { 'if-none-match': etag })).status).toBe(304);
  }
  expect(await api.ok('GET', '/monitor/licenses.txt')).toMatch(/^react-dom$/m);
  for (const name of ['other.js', '..%2F..%2Fpackage.json'])
    expect((await api.call('GET', `/monitor/${name}`)).status).toBe(404);
});

test('the overview lists and counts the subscriptions, and keeps those that found no room', async () => {
  const first = await api.subscribe(`(: The bright ones :) ${brighter(900)}`, { peer: '1' });
  const second = await api.subscribe('SELECT flux FROM s WHERE flux >= 950', { peer: '2' });
  await api.ok('PUT', '/v1/network/links/0/1', { bandwidth: 10_000 });
  const refusal = await api.call('POST', '/v1/subscriptions', { query: 'stream("s")', peer: '2' });
  expect((await api.call('POST', '/v1/subscriptions', { query: 'no query' })).status).toBe(400);

  const answer = await overview();
  expect(overviewAnswer.parse(answer)).toEqual(answer);
  expect(answer).toMatchObject({
    counts: { installed: 2, reused: 1, rejected: 1 },
    streams: [{ name: 's', peer: '0' }],
    subscriptions: [
      { id: first, title: 'r', summary: 'The bright ones', peer: '1', reused: false },
      { id: second, title: 's', summary: 'flux >= 950', peer: '2', reused: true },
    ],
    rejections: [{ number: 1, peer: '2', query: 'stream("s")', reason: refusal.json.detail }],
  });
});

test('the conventional estimate is what the planner expects of that strategy when it is used', async () => {
  const subscribeAll = (strategy: string) =>
    Promise.all([900, 950].map((least, i) => api.subscribe(brighter(least), { peer: String(i + 1), strategy })));
  const ids = await subscribeAll('cost-based');
  const shared = await overview();
  for (const id of ids) await api.ok('DELETE', `/v1/subscriptions/${id}`);
  await subscribeAll('conventional');
  const copied = await overview();

  expect(shared.savings.conventional.bytes).toBeCloseTo(copied.savings.planned.bytes);
  expect(shared.savings.conventional.cores).toBeCloseTo(copied.savings.planned.cores, 9);
  expect(shared.savings.planned.bytes).toBeLessThan(shared.savings.conventional.bytes / 10);
  const [near, far] = shared.links;
  expect(near.conventionalBytes / far.conventionalBytes).toBeCloseTo(2);
});

test('an edited subscription keeps its id and its number, in the overview and among the sharers', async () => {
  const edited = await api.subscribe(brighter(900), { peer: '1' });
  const other = await api.subscribe(brighter(950), { peer: '2' });
  const [{ number }] = (await overview()).subscriptions;
  await api.ok('PATCH', `/v1/subscriptions/${edited}`, { query: brighter(920) });

  const answer = await overview();
  expect(answer.subscriptions[0]).toMatchObject({ id: edited, number, summary: 'flux >= 920' });
  expect(JSON.stringify(answer).match(UUID)).toEqual([edited, other]);
  const { route } = await api.ok('GET', `/v1/subscriptions/${other}/explanation`);
  expect(route).toMatchObject({ sharers: [edited], flows: [{ sharedWith: 1 }, { sharedWith: 0 }] });
});

test('the overview is pushed as events, which show what has changed', async () => {
  const events: EventSourceMessage[] = [];
  const parser = createParser({ onEvent: (event) => events.push(event) });
  const { body } = await fetch(api.url + OVERVIEW, { headers: { accept: 'text/event-stream' } });
  let id: string | undefined;
  for await (const text of body!.pipeThrough(new TextDecoderStream())) {
    parser.feed(text);
    if (events.length > 0) id ??= await api.subscribe(brighter(1));
    if (id && events.at(-1)!.data.includes(id)) break;
  }
  expect([events[0], events.at(-1)!].map(({ event, data }) => [event, JSON.parse(data).counts.installed])).toEqual([
    ['overview', 0],
    ['overview', 1],
  ]);
});

test.each([
  ['stream("s")[sky:in-cone(ra, dec, 10, -20, 3)]', { cones: [{ ra: 10, dec: -20, radius: 3 }] }],
  ['SELECT n FROM s WHERE CONTAINS(POINT(ra, dec), CIRCLE(1, 2, 3)) = 1', { cones: [{ ra: 1, dec: 2, radius: 3 }] }],
  ['stream("s")[sky:in-box(ra, dec, 350, 10, 0, 5)]', { boxes: [{ raFrom: 350, raTo: 10, decFrom: 0, decTo: 5 }] }],
  ['SELECT n FROM s WHERE ra BETWEEN 5 AND 9 AND dec > 0', { boxes: [{ raFrom: 5, raTo: 9, decFrom: 0, decTo: 90 }] }],
  [
    'stream("s")[sky:in-polygon(ra, dec, 0, 0, 5, 0, 0, 5)]',
    {
      polygons: [
        [
          { ra: 0, dec: 0 },
          { ra: 5, dec: 0 },
          { ra: 0, dec: 5 },
        ],
      ],
    },
  ],
  ['stream("s")[flux > 3]', {}],
])('the footprint of %s', async (query, areas) => {
  expect(await footprint(query)).toEqual({ cones: [], boxes: [], polygons: [], regions: [], ...areas });
});

test("a footprint samples the query's region on the part of the sky that is asked for", async () => {
  // This pixel is a diamond around RA 0 on the equator, with corners at RA ±45° and at declinations of ±41.8°.
  await api.ok('PUT', '/v1/regions/diamond', '0/4', { 'content-type': 'application/octet-stream' });
  const query = 'stream("s")[sky:in-region(ra, dec, "diamond")]';
  const answer = await footprint(query, '?raFrom=-60&raTo=180&decFrom=-0.01&decTo=0.01');
  expect(footprintAnswer.parse(answer)).toEqual(answer);
  const row = '0'.repeat(15) + '1'.repeat(90) + '0'.repeat(135);
  expect(answer.regions).toEqual([{ name: 'diamond', rows: Array(120).fill(row) }]);

  await expect(footprint(query, '?decTo=91')).rejects.toThrow(/: 400 .*decTo/);
  expect((await api.call('GET', '/v1/subscriptions/none/footprint')).status).toBe(404);
});
