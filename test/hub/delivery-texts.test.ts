import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { readPage } from '../docs/support/markdown.js';
import { serve, type Api } from '../support/api.js';
import { scratchFolder, starglobe } from '../support/command.js';
import { ndjsonOf, range } from '../support/feed.js';
import { receiver } from '../support/receivers.js';

const ITEM = '{"name": "Vela", "mag": 17.126, "Band": "g", "host": {"z": 0.1}}';
let api: Api;
let chat: Awaited<ReturnType<typeof receiver>>;

const toChat = (text?: string, url = chat.url) => ({ type: 'webhook', url, format: 'slack', text });
const textsOf = async (hook: typeof chat, count: number) =>
  (await hook.gets(count)).map(({ body }) => JSON.parse(body).text);
const subscribing = (query: string, delivery: object) =>
  api.call('POST', '/v1/subscriptions', { query, from: 'start', deliver: [delivery] });

beforeAll(async () => {
  chat = await receiver();
  ({ api } = await serve(scratchFolder(), ['--allow-target', '127.0.0.1']));
  await api.ok('PUT', '/v1/streams/loose');
  await api.publish('loose', ITEM);
  await api.ok('POST', '/v1/statements', { text: 'CREATE STREAM typed (name VARCHAR, mag DOUBLE)' });
  await api.publish('typed', '{"name": "Vela", "mag": 17.126}');
  for (const stream of ['loose', 'typed']) await api.ok('POST', `/v1/streams/${stream}/end`);
});

test.concurrent.each([
  ['SELECT name, mag FROM loose', 'mag', '17.126'],
  ['SELECT mag AS brightness FROM loose', 'brightness', '17.126'],
  ['SELECT band FROM loose', 'band', 'g'],
  ['SELECT * FROM typed', 'mag', '17.126'],
  ['SELECT *, mag + 1 AS fainter FROM typed', 'name', 'Vela'],
  ['stream("typed")[mag > 1]', 'name', 'Vela'],
  ['for $a in stream("loose") return <r>{$a/name}<light>{$a/mag}</light></r>', 'light/mag', '17.126'],
  ['for $a in stream("loose") return <r kind="{$a/name}"/>', '@kind', 'Vela'],
  ['for $w in stream("loose") |count 1| return <w><mean>{avg($w/mag)}</mean></w>', 'mean', '17.126'],
])('the results of %s have %s, and a misspelling of it is refused', async (query, path, value) => {
  const hook = await receiver();
  const hint = new RegExp(`The results have no "@?\\w+s".*Did you mean "${path.split('/').at(-1)}"`);
  for (const delivery of [toChat(`{${path}s}`), { ...toChat(), once: { key: `${path}s`, seconds: 60 } }])
    expect(await subscribing(query, delivery)).toMatchObject({
      status: 400,
      json: { detail: expect.stringMatching(hint) },
    });
  expect((await subscribing(query, toChat(`{${path}}`, hook.url))).status).toBe(201);
  expect(await textsOf(hook, 1)).toEqual([value]);
});

test.concurrent.each([
  ['SELECT * FROM loose', '{mag:.2f}', '17.13'],
  ['SELECT *, 1 AS one FROM loose', '{name}', 'Vela'],
  ['SELECT host FROM loose', '{host/z}', '0.1'],
  ['SELECT a.host.z FROM loose a', '{z}', '0.1'],
  ['stream("loose")/host', '{z}', '0.1'],
  ['for $a in stream("loose") return <r>{$a/*}</r>', '{name}', 'Vela'],
  ['for $a in stream("loose") return <r>{$a/host}</r>', '{host/z} {.//z}', '0.1 0.1'],
  ['for $a in stream("loose") return <r>{if ($a/mag > 20) then <faint/> else $a/name}</r>', '{name}', 'Vela'],
  ['for $a in stream("loose") return $a/mag * 2', '{.:.1f}', '34.3'],
])('what the results of %s may have is accepted', async (query, template, text) => {
  const hook = await receiver();
  expect(await subscribing(query, toChat(template, hook.url))).toMatchObject({ status: 201 });
  expect(await textsOf(hook, 1)).toEqual([text]);
});

test.concurrent('names are also checked when a delivery is added or changed, and when its query is', async () => {
  await api.ok('PUT', '/v1/streams/live');
  const { id } = (await subscribing('SELECT name, mag FROM live', toChat('{mag}'))).json;
  const path = `/v1/subscriptions/${id}`;
  const refusals = [
    await api.call('POST', `${path}/deliveries`, toChat('{magn}')),
    await api.call('PUT', `${path}/deliveries/1`, toChat('{magn}')),
    await api.call('PUT', `${path}/deliveries/1`, toChat('{mag:.2x}')),
    await api.call('PATCH', path, { query: 'SELECT name FROM live' }),
  ];
  expect(refusals.map(({ status, json }) => `${status} ${json.detail}`)).toEqual([
    '400 "text": The results have no "magn". Did you mean "mag"?',
    '400 "text": The results have no "magn". Did you mean "mag"?',
    expect.stringMatching(/^400 "text": ".2x" is no format/),
    expect.stringMatching(/^409 The new query does not suit delivery 1, in "text": The results have no "mag"/),
  ]);
  await api.ok('PATCH', path, { query: 'SELECT mag FROM live' });
});

test.concurrent('a result with long values fits a chat that takes 2,000 characters', async () => {
  const hook = await receiver(({ body }) => [JSON.parse(body).text.length > 2000 ? 400 : 200]);
  await api.ok('PUT', '/v1/streams/long');
  await api.publish('long', ndjsonOf([Object.fromEntries(range(0, 30).map((n) => [`f${n}`, 'x'.repeat(200)]))]));
  const { id } = (await subscribing('stream("long")', toChat(undefined, hook.url))).json;
  await api.reaches(id, { deliveries: [{ delivered: 1, refused: 0 }] });
  expect(await textsOf(hook, 1)).toEqual([expect.stringMatching(/^f0: x+\n[^]*…$/)]);
});

test.concurrent("the manual's GCN example tells a retraction from a detection", async () => {
  const hook = await receiver();
  const example = readPage('docs/sources.md').blocks.find(({ text }) => text.includes('--preset gcn'))!.text;
  const subscribe = example.slice(example.indexOf('starglobe subscribe')).replace('HOOK_URL', hook.url);
  const { stdout } = await promisify(execFile)('bash', ['-c', `starglobe() { printf '%s\\0' "$@"; }; ${subscribe}`]);
  await api.ok('PUT', '/v1/streams/gcn');
  expect(await starglobe([...stdout.split('\0').slice(0, -1), '--url', api.url])).toMatchObject({ status: 0 });
  const notice = { instrument: 'BAT-GUANO', id: ['7'], trigger_time: '2024-05-01T02:03:04Z', alert_tense: 'current' };
  await api.publish(
    'gcn',
    ndjsonOf([
      { ...notice, alert_type: 'initial', alert_tense: 'test' },
      { ...notice, alert_type: 'initial' },
      { ...notice, alert_type: 'update', ra: 0, dec: -25.139 },
      { ...notice, alert_type: 'retraction' },
    ]),
  );
  expect(await textsOf(hook, 3)).toEqual(
    ['has no position yet', 'is at 0, -25.139', 'is RETRACTED'].map(
      (news) => `BAT-GUANO trigger 7 (2024-05-01T02:03:04Z) ${news}`,
    ),
  );
});
