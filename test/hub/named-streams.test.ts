import { serve, type Api } from '../support/api.js';
import { Command, eventually, scratchFolder, starglobe } from '../support/command.js';
import { ndjsonOf, range, readings, rowsOf } from '../support/feed.js';
import { bandJoin, expectBandJoin, itemsAt, joinsContract } from './joins-contract.js';

let api: Api;

const tagged = (stream: string, tag: number) => `for $r in stream("${stream}") return <r>{$r/n}<tag>${tag}</tag></r>`;
const all = (stream: string) => `stream("${stream}")`;
const attempt = (query: string, more: object) => api.call('POST', '/v1/subscriptions', { query, ...more });
const refusal = (status: number, detail: RegExp) => ({ status, json: { detail: expect.stringMatching(detail) } });
const end = (stream: string) => api.ok('POST', `/v1/streams/${stream}/end`);

/** Publishes readings until `work` is done, and returns how many. */
async function whileFlowing(stream: string, work: () => Promise<unknown>) {
  let count = 0;
  let isDone = false;
  const flow = async () => {
    while (!isDone) await api.publish(stream, readings(count, (count += 7)));
  };
  await Promise.all([flow(), work().finally(() => (isDone = true))]);
  return count;
}

beforeAll(async () => ({ api } = await serve(scratchFolder(), ['--peers', '3'])));

test('a named subscription is a stream, which ends with its source and goes with the subscription', async () => {
  await api.ok('PUT', '/v1/streams/a', {});
  const bright = await api.subscribe('stream("a")[flux >= 500]', { name: 'a.bright' });
  const sums = await api.subscribe('for $w in stream("a.bright") |count 10| return <w><sum>{sum($w/n)}</sum></w>', {
    name: 'a.sums',
  });
  const reader = await api.subscribe(all('a.sums'));
  await api.publish('a', readings(0, 1000));
  await end('a');
  const kept = range(0, 1000).filter((n) => (n * 7919) % 1000 >= 500);
  expect(rowsOf(await api.results(reader))).toEqual(
    range(0, 50).map((w) => ({ sum: kept.slice(10 * w, 10 * w + 10).reduce((a, b) => a + b) })),
  );
  expect(await api.ok('GET', `/v1/subscriptions/${bright}`)).toMatchObject({ name: 'a.bright', emitted: 500 });
  expect(await api.ok('GET', '/v1/streams/a.sums')).toMatchObject({ producer: sums, accepted: 50, ended: true });
  expect(await attempt(all('a'), { name: 'a.bright', replace: true })).toMatchObject(refusal(409, /has ended/));

  expect(await api.call('DELETE', `/v1/subscriptions/${bright}`)).toMatchObject(refusal(409, new RegExp(sums)));
  for (const id of [reader, sums, bright]) await api.ok('DELETE', `/v1/subscriptions/${id}`);
  expect((await api.call('GET', '/v1/streams/a.bright')).status).toBe(404);
});

test('taken names, cycles and another first stream are refused, and the old query goes on', async () => {
  for (const name of ['b', 'b2']) await api.ok('PUT', `/v1/streams/${name}`, {});
  const id = await api.subscribe(all('b'), { name: 'b.one' });
  await api.subscribe(all('b.one'), { name: 'b.two' });
  expect(await attempt(all('b'), { name: 'b.one' })).toMatchObject(refusal(409, /already\. Replace/));
  expect(await attempt(all('b'), { name: 'b2', replace: true })).toMatchObject(refusal(409, /is no view/));
  expect(await attempt(all('b'), { replace: true })).toMatchObject(refusal(400, /needs a "name"/));
  const replace = { name: 'b.one', replace: true };
  expect(await attempt(all('b.two'), replace)).toMatchObject(refusal(409, /cycle/));
  expect(await attempt(all('b2'), replace)).toMatchObject(refusal(409, /same first stream, "b"/));
  await api.ok('PUT', '/v1/network/links/0/1', { bandwidth: null });
  await api.ok('PUT', '/v1/streams/b', { peer: '0' });
  // This one is refused only after the old query has been halted.
  expect(await attempt(all('b'), { ...replace, peer: '2' })).toMatchObject(refusal(409, /no links lead/));
  await api.ok('DELETE', '/v1/network/links/0/1');
  await api.publish('b', readings(0, 5));
  await api.reaches(id, { state: 'running', emitted: 5 });
});

test.each([
  ['one partition', 'c', {}, {}],
  ['three partitions', 'd', { partitions: 3, key: 'star' }, {}],
  ['a link', 'e', { peer: '0' }, { peer: '1' }],
])('with %s, each item is read by one of the queries that replace each other', async (_, stream, settings, route) => {
  await api.ok('PUT', `/v1/streams/${stream}`, settings);
  if ('peer' in route) await api.ok('PUT', '/v1/network/links/0/1', { bandwidth: null });
  const name = `${stream}.rule`;
  let id = await api.subscribe(tagged(stream, 0), { name, ...route });
  const reader = await api.subscribe(all(name));
  const hasEmitted = () =>
    eventually(async () => expect((await api.ok('GET', `/v1/subscriptions/${id}`)).emitted).toBeGreaterThan(0));
  const count = await whileFlowing(stream, async () => {
    // A query with a fallback and a requirement that no peer meets is in another pipeline.
    for (const [tag, more] of [[1], [2, { requires: ['gpu'], fallback: tagged(stream, 2) }], [3]] as const) {
      await hasEmitted();
      id = await api.subscribe(tagged(stream, tag), { name, replace: true, ...more });
    }
    await hasEmitted();
  });
  await end(stream);
  const read = rowsOf(await api.results(reader));
  const tags = read.map(({ tag }) => tag);
  expect(read.map(({ n }) => n).sort((a, b) => a - b)).toEqual(range(0, count));
  expect(tags).toEqual(tags.toSorted());
  expect(new Set(tags).size).toBe(4);
  const last = read.filter(({ tag }) => tag === 3);
  expect(rowsOf(await api.results(id))).toEqual(last);
  expect(rowsOf(await api.ok('GET', `/v1/subscriptions/${id}/results?format=ndjson&after=1`))).toEqual(last.slice(1));
  await api.reaches(id, { state: 'ended', seen: last.length, emitted: last.length, warnings: [] });
  for (const own of [reader, id]) await api.ok('DELETE', `/v1/subscriptions/${own}`);
  if ('peer' in route) await api.ok('DELETE', '/v1/network/links/0/1');
});

test("the old query's followers get its results and are then told, and the new one says that windows were dropped", async () => {
  await api.ok('PUT', '/v1/streams/f', {});
  const subscribe = (query: string) => [
    'subscribe',
    '-e',
    query,
    '--name',
    'f.view',
    '--replace',
    '--format',
    'csv',
    '--url',
    api.url,
  ];
  const old = new Command(subscribe('for $w in stream("f") |count 4| return <w><sum>{sum($w/n)}</sum></w>'));
  const [, id] = await old.says(/Subscribed as (\S+)/);
  await api.publish('f', readings(0, 10));
  await eventually(() => expect(old.stdout).toBe('sum\n6\n22\n'));
  const fresh = new Command(subscribe(tagged('f', 1)));
  await fresh.says(/Subscribed as/);
  await api.publish('f', readings(10, 12));
  expect(await old.ended).toMatchObject({
    status: 1,
    stdout: 'sum\n6\n22\n',
    stderr: expect.stringMatching(/it was replaced\. The stream "f\.view" goes on/),
  });
  expect((await api.call('GET', `/v1/subscriptions/${id}`)).status).toBe(404);
  await end('f');
  expect(await fresh.ended).toMatchObject({
    status: 0,
    stdout: 'n,tag\n10,1\n11,1\n',
    stderr: expect.stringMatching(/open windows.* were dropped/),
  });
});

describe('SQL', () => {
  const run = (text: string, more = {}) => api.call('POST', '/v1/statements', { text, ...more });
  const streamStatus = async (name: string) => (await api.call('GET', `/v1/streams/${name}`)).status;

  test('a script makes views over views, which are replaced and dropped while data flows', async () => {
    const script = `
      CREATE STREAM Stars (n INTEGER, star TEXT, time INTEGER, flux INTEGER);
      CREATE STREAM IF NOT EXISTS Stars (n INTEGER);
      CREATE VIEW Tagged AS SELECT n, 0 AS tag FROM stars;
      CREATE VIEW doubled AS SELECT 2 * n AS twice, tag FROM tagged;
      CREATE VIEW spare AS SELECT n FROM tagged`;
    expect(await starglobe(['sql', '-e', script, '--url', api.url])).toMatchObject({
      status: 0,
      stdout: expect.stringMatching(
        /^created stream Stars\nskipped stream Stars\n(created view \w+ as subscription \S+\n){3}$/,
      ),
    });
    const reader = await api.subscribe('SELECT twice, tag FROM doubled');
    const count = await whileFlowing('Stars', async () => {
      await eventually(async () => expect((await api.ok('GET', '/v1/streams/doubled')).accepted).toBeGreaterThan(0));
      const { json } = await run('CREATE OR REPLACE VIEW TAGGED AS SELECT n, 1 AS tag FROM stars; DROP VIEW Spare');
      expect(json.done).toMatchObject([
        { action: 'replaced', name: 'Tagged' },
        { action: 'dropped', name: 'spare' },
      ]);
    });
    await api.publish('Stars', readings(count, count + 1));
    await end('Stars');
    const { type, text } = await api.call('GET', `/v1/subscriptions/${reader}/results?follow=true`);
    expect(type).toMatch(/^text\/csv/);
    expect(text).toMatch(/^twice,tag\n(\d+,0\n)+(\d+,1\n)+$/);
    expect(text.match(/^\d+/gm)!.map(Number)).toEqual(range(0, count + 1).map((n) => 2 * n));
    expect(await starglobe(['subscribe', '--id', reader, '--url', api.url])).toMatchObject({ status: 0, stdout: text });
    expect(await streamStatus('spare')).toBe(404);
  });

  test("a rule's stream has its name and its event type, by which a further rule reads it", async () => {
    await run('CREATE STREAM Data_Ev (n INTEGER, flux INTEGER)');
    const rule = (name: string, from: string, least: number) =>
      `CREATE OR REPLACE RULE ${name} ON ${from} IF SELECT Bright_Ev AS d.n, d.flux FROM ${from} AS d WHERE d.flux >= ${least}`;
    await api.subscribe(rule('C:1', 'Data_Ev', 5));
    expect(await api.ok('GET', '/v1/streams/C:1')).toMatchObject({ eventType: 'Bright_Ev' });
    await api.subscribe(rule('C:2', 'Bright_Ev', 6));
    // Its own events have that type too, and are not meant.
    const id = await api.subscribe(rule('c:2', 'Bright_Ev', 0));
    await api.reaches(id, { name: 'C:2', stream: 'C:1' });
    expect(await attempt(rule('C:3', 'Data_Ev', 0), { name: 'other' })).toMatchObject(refusal(400, /Leave "name" out/));
    await api.publish('Data_Ev', ndjsonOf([4, 5, 6].map((flux, n) => ({ n, flux }))));
    await end('Data_Ev');
    expect(await api.results(id, 'csv')).toBe('n,flux\n1,5\n2,6\n');
  });

  test('a script that fails says where, and what took effect; a malformed one does nothing', async () => {
    const script = 'CREATE STREAM g (n INTEGER);\nCREATE VIEW h AS SELECT m FROM g;\nDROP STREAM g';
    expect(await starglobe(['sql', '-e', script, '--url', api.url])).toMatchObject({
      status: 2,
      stdout: 'created stream g\n',
      stderr: expect.stringMatching(/line 2, column 25: Statement 2: .*"m".* The statement before it took effect/),
    });
    for (const second of ['SELECT n FROM g', 'CREATE VIEW "a b" AS SELECT n FROM g', 'CREATE NONSENSE'])
      expect(await run(`DROP STREAM g;\n${second}`)).toMatchObject({ status: 400, json: { line: 2, member: 'text' } });
    expect(await run('CREATE VIEW h AS SELECT n FROM g; DROP STREAM h')).toMatchObject(refusal(409, /is a view/));
    expect(await run('DROP VIEW g')).toMatchObject(refusal(409, /is a stream/));
    expect(await run('DROP STREAM g')).toMatchObject(refusal(409, /still has subscriptions/));
    expect(await run('DROP VIEW "H"')).toMatchObject(refusal(404, /no stream "H"/));
    await run('CREATE VIEW Hh AS SELECT n FROM g; CREATE VIEW hH AS SELECT n FROM g');
    expect(await run('DROP VIEW hh')).toMatchObject(refusal(400, /could be "Hh" or "hH"/));
    const { json } = await run('DROP VIEW "Hh"; DROP VIEW hh; DROP VIEW H; DROP VIEW IF EXISTS h; DROP STREAM g');
    expect(json.done.map(({ action }) => action)).toEqual(['dropped', 'dropped', 'dropped', 'skipped', 'dropped']);
    expect(await streamStatus('g')).toBe(404);
  });

  test("a SQL subscription reuses a WXQuery's flow over a link", async () => {
    await api.ok('PUT', '/v1/streams/k', { peer: '0' });
    await api.ok('PUT', '/v1/streams/k/statistics?rate=1000&live=false', readings(0, 1000));
    await api.ok('PUT', '/v1/network/links/0/1', { bandwidth: null });
    const first = await api.subscribe('for $r in stream("k")[flux >= 500] return <r>{$r/n} {$r/flux}</r>', {
      peer: '1',
    });
    const before = (await api.ok('GET', '/v1/network/flows')).items;
    const second = await api.subscribe('SELECT n FROM k WHERE flux >= 700', { peer: '1' });
    const { route } = await api.ok('GET', `/v1/subscriptions/${second}/explanation`);
    expect(route.flows).toMatchObject([{ id: before[0].id, from: '0', to: '1', origin: 'reused' }]);
    await api.publish('k', readings(0, 1000));
    await end('k');
    const expected = range(0, 1000).filter((n) => (n * 7919) % 1000 >= 700);
    expect(await api.results(second, 'csv')).toBe(`n\n${expected.join('\n')}\n`);
    for (const id of [first, second]) await api.ok('DELETE', `/v1/subscriptions/${id}`);
    await api.ok('DELETE', '/v1/network/links/0/1');
  });
});

describe('joins', () => {
  joinsContract(() => api);

  test('a join whose first stream comes over a link waits for that flow', async () => {
    const streams = { far: itemsAt(range(0, 100).map((t) => 9 * t)), near: itemsAt(range(0, 900)) };
    await api.ok('PUT', '/v1/network/links/0/1', { bandwidth: null });
    for (const [name, items] of Object.entries(streams)) {
      await api.ok('PUT', `/v1/streams/${name}`, { peer: name === 'far' ? '0' : '1' });
      for (let i = 0; i < items.length; i += 50) await api.publish(name, ndjsonOf(items.slice(i, i + 50)));
    }
    const id = await api.subscribe(bandJoin('far', 'near'), { from: 'start', joinItems: 200, peer: '1' });
    for (const name of Object.keys(streams)) await end(name);
    await expectBandJoin(api, id, streams.far, streams.near);
    await api.reaches(id, { peers: ['0', '1'] });
  });
});
