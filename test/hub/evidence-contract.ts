import { backtestAnswer, whyAnswer } from '../../apps/gateway/src/schemas/evidence-schemas.js';
import { userOf } from '../access/support.js';
import { ndjson } from '../engine/run-query.js';
import { container, record } from '../formats/support/avro-files.js';
import type { Api } from '../support/api.js';
import { eventually, starglobe } from '../support/command.js';
import { PRELUDE, publish } from '../support/plugins.js';

const FIRST_ID = 170587115523932323n;
/** Item n + 1 has the id FIRST_ID + n, and every fourth is bright. */
const ALERTS = Array.from(
  { length: 1000 },
  (_, n) =>
    `{"id":${FIRST_ID + BigInt(n)},"t":${n},"mag":${n % 4 === 0 ? 17 : 19},"ra":${n / 4},"dec":${n % 2 ? -60 : 60}}\n`,
);
const BRIGHT = 'for $a in stream("nights") where $a/mag < 18 return $a/id';
const HALF = `${PRELUDE}
export const half = defineFunction({
  description: 'Half.', pure: true, inputs: { x: number }, outputs: { y: number },
  call({ x }) { if (x === 999) throw new Error('too late'); return { y: x / 2 }; },
});`;

/** Takes about `size` cubed steps on each item. */
const costly = (
  size: number,
  stream = 'nights',
) => `for $a in stream("${stream}") let $s := (${[...Array(size).keys()]})
  where some $x in $s, $y in $s, $z in $s satisfies $x + $y + $z + $a/t < 0 return $a`;

/** What users can rely on in any hub's backtests and "why". */
export function evidenceContract(hub: () => Api) {
  const backtest = async (body: object) => backtestAnswer.strict().parse(await hub().ok('POST', '/v1/backtest', body));
  const why = async (body: object) => whyAnswer.strict().parse(await hub().ok('POST', '/v1/why', body));

  beforeAll(async () => {
    const api = hub();
    await api.ok('PUT', '/v1/streams/nights', { timePath: 't' });
    await api.ok('PUT', '/v1/streams/nights-split', { partitions: 3, key: 'id' });
    await api.ok('PUT', '/v1/streams/cloudy', {});
    for (const [start, end] of [
      [0, 300],
      [300, 301],
      [301, 1000],
    ])
      await api.publish('nights', ALERTS.slice(start, end).join(''));
    await api.publish('nights-split', ALERTS.join(''));
  });

  test('a backtest counts and samples the newest items in either language, and subscribes nothing', async () => {
    const subscriptions = async () => (await hub().ok('GET', '/v1/subscriptions?limit=1000')).items.length;
    const before = await subscriptions();
    expect(await backtest({ query: BRIGHT, sample: 2 })).toEqual({
      stream: 'nights',
      seen: 1000,
      skipped: 0,
      emitted: 250,
      passRate: 0.25,
      rejected: 0,
      complete: true,
      warnings: [],
      sample: ['{"id":170587115523932323}', '{"id":170587115523932327}'],
    });
    expect(await backtest({ query: 'SELECT t FROM nights WHERE mag < 18', items: 702, sample: 1 })).toMatchObject({
      seen: 702,
      emitted: 175,
      sample: ['{"t":300}'],
    });
    expect(await backtest({ query: 'count(stream("nights")[mag > 18])' })).toMatchObject({ sample: ['{"value":750}'] });
    expect(await backtest({ query: 'stream("nights-split")[mag < 18]' })).toMatchObject({ seen: 1000, emitted: 250 });
    expect(await backtest({ query: 'stream("nights-split")', items: 100 })).toMatchObject({ seen: 100 });
    expect(await backtest({ query: 'stream("cloudy")' })).toMatchObject({ seen: 0, passRate: null, warnings: [] });
    expect((await backtest({ query: 'stream("nights")[mgg < 18]' })).warnings).toEqual([
      expect.stringMatching(/no item had "mgg".*"mag"/),
    ]);
    expect(await subscriptions()).toBe(before);
  });

  test('a backtest is complete only if it has skipped nothing, and an aggregate reads all items in any order', async () => {
    await hub().ok('PUT', '/v1/streams/long-night', {});
    await hub().publish('long-night', ndjson(Array.from({ length: 12_000 }, (_, n) => ({ t: n % 3 }))));
    const windows = 'SELECT count(*) AS n FROM "long-night" GROUP BY TUMBLE(t, 2)';
    expect(await backtest({ query: windows })).toMatchObject({
      seen: 12_000,
      complete: true,
      warnings: [],
      sample: ['{"n":8000}', '{"n":4000}'],
    });
    expect(await backtest({ query: windows, items: 3 })).toMatchObject({ skipped: 11_997, complete: false });
    expect(await backtest({ query: 'SELECT t FROM "long-night"' })).toMatchObject({
      seen: 10_000,
      skipped: 2000,
      complete: false,
      warnings: [expect.stringContaining('the 2000 oldest stored items of "long-night" were not read')],
    });
  });

  test('both work with catalogues, regions and plugins', async () => {
    const api = hub();
    await api.ok('PUT', '/v1/catalogs/targets', 'name,ra,dec\nA,1,60\nB,1.25,-60\nC,249.5,60\nD,249.75,-60\n', {
      'content-type': 'text/csv',
    });
    await api.ok('PUT', '/v1/regions/north', '0/0-3', { 'content-type': 'application/octet-stream' });
    await publish(api, 'halves', '1.0.0', HALF);
    const query = `for $a in stream("nights"), $c in catalog("targets")
      where sky:in-region($a/ra, $a/dec, "north") and ext:half($a/t) < 100
        and sky:distance($a/ra, $a/dec, $c/ra, $c/dec) <= 0.01
      return $c/name`;
    expect(await backtest({ query })).toMatchObject({ seen: 1000, sample: ['{"name":"A"}'], rejected: 0 });
    const verdicts = async (item: number) =>
      (await why({ query, item })).conditions.filter(({ depth }) => depth === 0).map(({ holds }) => holds);
    expect([await verdicts(5), await verdicts(6), await verdicts(999)]).toEqual([
      [true, true, true],
      [false, true, true],
      [true, false, true],
    ]);
    expect(await why({ query: 'stream("nights")[not(ext:half(t) < 0)]' })).toMatchObject({
      item: 1000,
      passed: false,
      warnings: [expect.stringMatching(/ext:half\(\) threw.*item 1000.*too late/s)],
    });
  });

  test('a join is backtested, and "why" follows an item of either stream up to it', async () => {
    await hub().ok('PUT', '/v1/streams/flashes', { timePath: 't' });
    await hub().publish(
      'flashes',
      ndjson([
        { t: 10, snr: 9 },
        { t: 500, snr: 2 },
        { t: 900, snr: 8 },
      ]),
    );
    const query = 'SELECT n.t FROM nights n, flashes f WHERE n.t BETWEEN f.t AND f.t + 1 AND f.snr > 5';
    expect((await backtest({ query })).sample).toEqual([10, 11, 900, 901].map((t) => `{"t":${t}}`));
    expect(await why({ query, stream: 'flashes', item: 2 })).toMatchObject({
      passed: false,
      conditions: [{ text: 'snr > 5', holds: false }],
      next: expect.stringMatching(/^join /),
    });
  });

  test('"why" finds an item by position or by a condition, for a query or a subscription', async () => {
    const subscription = await hub().subscribe(BRIGHT);
    expect(await why({ subscription, where: 'id = 170587115523932324' })).toEqual({
      stream: 'nights',
      partition: 0,
      item: 2,
      content: ALERTS[1].trim(),
      passed: false,
      conditions: [{ depth: 0, text: 'mag < 18', holds: false, operands: [{ text: 'mag', values: ['19'], count: 1 }] }],
      results: [],
      warnings: [],
    });
    expect(await why({ query: BRIGHT, item: 301 })).toMatchObject({
      passed: true,
      results: ['{"id":170587115523932623}'],
    });
    expect((await why({ query: BRIGHT, where: 'mag < 18 and t < 700' })).item).toBe(697);
    expect((await why({ query: 'stream("nights")[mgg < 18]' })).warnings).toEqual([
      expect.stringMatching(/the item has no "mgg".*"mag"/),
    ]);
    const query = 'stream("nights-split")';
    const { item, partition } = await why({ query, where: 't = 77' });
    expect((await why({ query, item, partition })).content).toBe(ALERTS[77].trim());
    await hub().ok('DELETE', `/v1/subscriptions/${subscription}`);
  });

  test('a subscription that matches nothing shows its counts, and why; a misspelt watchlist is refused by name', async () => {
    const api = hub();
    await api.ok('PUT', '/v1/catalogs/watchlist', 'name,ra,dec\nM,249.75,-59.99\n', { 'content-type': 'text/csv' });
    const query = (name: string) =>
      `SELECT w.name FROM nights n JOIN ${name} w ON DISTANCE(POINT(n.ra, n.dec), POINT(w.ra, w.dec)) * 3600 < 2`;
    const subscription = await api.subscribe(query('watchlist'), { from: 'start' });
    await api.reaches(subscription, { seen: 1000, emitted: 0, lag: 0 });
    const [match, row, bound] = (await why({ subscription })).conditions;
    expect([match.holds, row.operands[0].values]).toEqual([false, ['{name: M, ra: 249.75, dec: -59.99}']]);
    expect(Number(bound.operands[0].values[0])).toBeCloseTo(36);
    await api.ok('DELETE', `/v1/subscriptions/${subscription}`);
    for (const route of ['subscriptions', 'backtest', 'why'])
      expect((await api.call('POST', `/v1/${route}`, { query: query('wachlist') })).json).toMatchObject({
        status: 400,
        detail: expect.stringMatching(/"wachlist".*Did you mean "watchlist"/),
      });
  });

  test('an item of 3 MB comes back whole by every route, and a sample stops at its limit', async () => {
    const api = hub();
    const query = 'stream("cutouts")';
    const line = JSON.stringify({ cutout: 'é'.repeat(1_500_000) });
    await api.ok('PUT', '/v1/streams/cutouts', {});
    await api.publish('cutouts', `${line}\n`.repeat(3));
    await api.ok('POST', '/v1/streams/cutouts/end');
    const id = await api.subscribe(query, { from: 'start' });
    const events = await api.ok('GET', `/v1/subscriptions/${id}/results`, undefined, { accept: 'text/event-stream' });
    const tested = await backtest({ query });
    const { content } = await why({ query });
    const copiesIn = (text: string) => text.split(line).length - 1;
    expect([await api.results(id), events, tested.sample.join(), content].map(copiesIn)).toEqual([3, 3, 2, 1]);
    expect([tested.emitted, tested.warnings]).toEqual([3, ['only what fits in 8 MB is shown']]);
    await api.ok('DELETE', `/v1/subscriptions/${id}`);
  });

  test.each<[string, object, number, RegExp]>([
    ['backtest', {}, 400, /either "query" or "subscription"/],
    ['backtest', { query: BRIGHT, items: 1_000_001 }, 400, /"items".*1000000/],
    ['backtest', { query: BRIGHT, sample: 1001 }, 400, /"sample"/],
    ['backtest', { query: 'stream("nihgts")' }, 400, /Did you mean "nights"/],
    ['backtest', { query: costly(300) }, 422, /more than 10000000 steps on one item/],
    ['why', { subscription: 'none' }, 404, /no subscription/],
    ['why', { query: BRIGHT, item: 1001 }, 404, /items 1 to 1000 are stored/],
    ['why', { query: BRIGHT, item: 1, where: 't = 1' }, 400, /either "item" or "where"/],
    ['why', { query: BRIGHT, where: 't < 0' }, 404, /None of the newest 1000 items/],
    ['why', { query: BRIGHT, where: 't = 1] | stream("cloudy")[1' }, 400, /Expected the end/],
    ['why', { query: BRIGHT, stream: 'cloudy' }, 400, /doesn't read "cloudy"/],
    ['why', { query: 'stream("cloudy")' }, 404, /no stored items/],
    ['why', { query: 'stream("nights-split")', item: 1 }, 400, /"partition": give one from 0 to 2/],
  ])('%s refuses bad requests (%#)', async (route, body, status, detail) => {
    expect((await hub().call('POST', `/v1/${route}`, body)).json).toMatchObject({
      status,
      detail: expect.stringMatching(detail),
    });
  });

  test('requests that come at once wait for their turns, and each gets its own answer', async () => {
    const bounds = [10, 20, 30, 40, 50, 60];
    const answers = await Promise.all(bounds.map((bound) => backtest({ query: `stream("nights")[t < ${bound}]` })));
    expect(answers.map(({ emitted }) => emitted)).toEqual(bounds);
  });

  test('a backtest of Avro gives whole items, and knows the fields that its query does not read', async () => {
    const schema = record('alert', { id: 'long', candidate: record('candidate', { mag: 'double', band: 'string' }) });
    const alerts = [17, 19].map((mag, id) => ({ id, candidate: { mag, band: 'g' } }));
    await hub().ok('PUT', '/v1/streams/packets', {});
    await hub().ok('POST', '/v1/streams/packets/items', container(schema, alerts), {
      'content-type': 'application/avro',
    });
    expect(await backtest({ query: 'stream("packets")[candidate/mag < 18]' })).toMatchObject({
      sample: [JSON.stringify(alerts[0])],
      warnings: [],
    });
    expect(await backtest({ query: 'SELECT id, candidate.bnd FROM packets WHERE candidate.mag > 18' })).toMatchObject({
      emitted: 1,
      warnings: [expect.stringMatching(/no item had "bnd".*"band"/)],
    });
  });

  test('the commands print the same, and show a fault at its place', async () => {
    const command = (...args: string[]) => starglobe([...args, '-e', BRIGHT, '--url', hub().url]);
    const [tested, explained, faulty] = await Promise.all([
      command('backtest', '--sample', '1'),
      command('why', '--item', '2'),
      command('why', '--where', 't = = 1'),
    ]);
    expect(tested).toEqual({
      status: 0,
      stdout: '1,000 items of "nights" gave 250 results, a pass rate of 25%.\n{"id":170587115523932323}\n',
      stderr: '',
    });
    expect(explained.stdout).toBe('Item 2 of "nights" does not pass.\nfalse  mag < 18\n         mag is 19\n');
    expect(faulty).toMatchObject({ status: 2, stderr: expect.stringContaining('--where, line 1, column 5') });
  });
}

/** Starts backtests without waiting for them. `statuses` has those of the answers so far. */
function startBacktests({ url, token }: Api, body: object, count: number) {
  const client = new AbortController();
  const statuses: number[] = [];
  const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
  for (let n = 0; n < count; n++)
    fetch(`${url}/v1/backtest`, { method: 'POST', headers, body: JSON.stringify(body), signal: client.signal }).then(
      ({ status }) => statuses.push(status),
      () => undefined,
    );
  return { statuses, leave: () => client.abort() };
}

/** How a hub with tokens shares its threads for backtests and "why" among owners. */
export function evidenceTurnsContract(operatorOf: () => Api) {
  const quick = { query: 'stream("marathon")', items: 5 };
  /** It would take minutes. */
  const endless = { query: costly(16, 'marathon'), items: 1_000_000 };
  const user = (owner: string) => userOf(operatorOf(), owner, ['subscribe']);

  beforeAll(async () => {
    await operatorOf().ok('PUT', '/v1/streams/marathon', {});
    await operatorOf().publish('marathon', '{"t":1}\n'.repeat(400_000));
  });

  test("an owner who overfills their queue gets 429, and another owner's requests don't wait for that queue", async () => {
    const greedy = await user('greedy');
    const modest = await user('modest');
    // Two run, and eight wait.
    const flood = startBacktests(greedy, endless, 11);
    try {
      await eventually(() => expect(flood.statuses).toEqual([429]));
      expect(await modest.ok('POST', '/v1/backtest', quick)).toMatchObject({ seen: 5, emitted: 5 });
      expect(await modest.ok('POST', '/v1/why', { query: quick.query })).toMatchObject({ passed: true });
      expect((await greedy.call('POST', '/v1/why', { query: quick.query })).json).toMatchObject({
        status: 429,
        detail: expect.stringContaining('You have 8 queries over stored items waiting'),
      });
      expect(flood.statuses).toEqual([429]);
    } finally {
      flood.leave();
    }
  });

  test('a client that leaves frees its thread and its places in the queue', async () => {
    const fickle = await user('fickle');
    // This one reaches its deadline before any that starts later.
    const earlier = startBacktests(await user('patient'), endless, 1);
    await fickle.ok('POST', '/v1/backtest', quick);
    const flood = startBacktests(fickle, endless, 11);
    try {
      await eventually(() => expect(flood.statuses).toContain(429));
      flood.leave();
      await eventually(() => fickle.ok('POST', '/v1/backtest', quick));
      expect(earlier.statuses).toEqual([]);
    } finally {
      flood.leave();
      earlier.leave();
    }
  });
}
