import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { request } from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';
import { tokenAnswer } from '../../apps/gateway/src/schemas/token-schemas.js';
import { Api, serve } from '../support/api.js';
import { eventually, scratchFolder, type Command } from '../support/command.js';
import { readings } from '../support/feed.js';
import { packageOf, RANK, upload } from '../support/plugins.js';
import { cli, follow, refusalOf, routesOf, userOf } from './support.js';

const data = scratchFolder();
const FLAGS = ['--allow-private-targets', '--max-connections', '40'];
let anyone: Api;
let admin: Api;
let command: Command;

beforeAll(async () => ({ api: anyone, command } = await serve(data, FLAGS)));

const filled = (path: string) => path.replace(/\{\w+\}/g, '1');

function statusOf(path: string, headers: Record<string, string>, method = 'GET') {
  return new Promise((resolve) =>
    request(anyone.url + path, { method, headers }, (response) => resolve(response.resume().statusCode)).end(),
  );
}

test('a hub without tokens refuses other sites and other host names, on every route', async () => {
  const { host, port } = new URL(anyone.url);
  const foreign: Record<string, string>[] = [
    { origin: 'https://site.example' },
    { origin: 'null' },
    { origin: 'http://127.0.0.1:1' },
    { host: `site.example:${port}`, origin: `http://site.example:${port}` },
    { host: 'localhost.site.example' },
    { host: `0.0.0.0:${port}` },
  ];
  for (const { method, path } of [...(await routesOf(anyone)), { method: 'GET', path: '/' }])
    for (const headers of foreign)
      expect([method, path, headers, await statusOf(filled(path), headers, method)]).toEqual([
        method,
        path,
        headers,
        403,
      ]);
  for (const headers of [{ origin: `http://${host}` }, { host: `localhost:${port}` }, { host: `[::1]:${port}` }])
    expect(await statusOf('/v1/streams', headers as Record<string, string>)).toBe(200);
});

test("the first token must be an admin's, and closes the hub, also to those who are connected", async () => {
  const open = await follow(anyone, '/v1/network/overview');
  expect(await cli(anyone, 'token', 'create', 'ztf', '--scope', 'read')).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('its first must have the scope "admin"'),
  });
  const { status, stdout } = await cli(anyone, 'token', 'create', 'operations', '--scope', 'admin');
  expect({ status, stdout }).toEqual({ status: 0, stdout: expect.stringMatching(/^sg_[\w-]{43}\n$/) });
  admin = new Api(anyone.url, stdout.trim());
  expect(await refusalOf(anyone, 'GET', '/v1/streams')).toMatch(/^401 The hub needs a token/);
  await eventually(() => expect(open.ended).toBe(true));
  expect((await admin.ok('GET', '/v1/tokens/self')).quotas).toEqual({});
});

test('every route of the OpenAPI document refuses a request without a token, with a wrong one, and without its scope', async () => {
  const revoked = await userOf(admin, 'gone', ['admin']);
  await admin.ok('DELETE', `/v1/tokens/${revoked.id}`);
  const hash = createHash('sha256').update(admin.token!).digest('hex');
  const strangers = [
    anyone,
    revoked,
    ...['sg_wrong', `${admin.token}x`, hash].map((token) => new Api(admin.url, token)),
  ];
  const users = {
    read: await userOf(admin, 'reader', ['read']),
    subscribe: await userOf(admin, 'subscriber', ['subscribe']),
    publish: await userOf(admin, 'publisher', ['publish:other']),
    plugins: await userOf(admin, 'author', ['plugins']),
  };
  const routes = await routesOf(anyone);
  expect(routes.length).toBeGreaterThan(60);
  expect(routes.filter(({ scopes }) => scopes.length === 0).map(({ path }) => path)).toEqual(['/healthz']);
  for (const { method, path, scopes } of routes.filter((route) => route.path !== '/healthz')) {
    const outcomeOf = async (api: Api) => `${method} ${path} ${await refusalOf(api, method, filled(path))}`;
    for (const stranger of strangers) expect(await outcomeOf(stranger)).toContain(`${path} 401 `);
    for (const [scope, user] of Object.entries(users)) {
      const isAllowed = scopes.includes(scope) || (scope === 'subscribe' && scopes.includes('read'));
      const check = expect(await outcomeOf(user));
      (isAllowed ? check.not : check).toMatch(/ 403 This needs a token with the scope "\w+"/);
    }
    if (method !== 'GET') expect([path, scopes]).toEqual([path, expect.not.arrayContaining(['read'])]);
  }
  const forAdmins = routes
    .filter(({ scopes }) => scopes.join() === 'admin')
    .map(({ method, path }) => `${method} ${path}`);
  expect(forAdmins.sort()).toEqual([
    'DELETE /v1/network/links/{from}/{to}',
    'DELETE /v1/tokens/{id}',
    'GET /v1/audit',
    'GET /v1/tokens',
    'POST /v1/network/peers/{id}/drain',
    'POST /v1/subscriptions/{id}/migrate',
    'POST /v1/tokens',
    'PUT /v1/network/links/{from}/{to}',
    'PUT /v1/network/peers/{id}',
  ]);
  for (const path of ['/', '/docs', '/healthz']) expect((await anyone.call('GET', path)).status).toBe(200);
  for (const path of ['/%761/streams', '/docs/../v1/streams', '/v2']) expect(await statusOf(path, {})).toBe(401);
});

test.each([
  [{ scopes: ['write'] }, /a scope is read, subscribe, publish:STREAM/],
  [{ scopes: ['publish'] }, /a scope is/],
  [{ scopes: ['publish:a*b'] }, /a scope is/],
  [{ scopes: [] }, /"scopes"/],
  [{ owner: 'two words' }, /an owner's name has/],
  [{ quotas: { subscription: 1 } }, /"subscription" is not known here. Did you mean "subscriptions"/],
  [{ expiresAt: '2001-01-01' }, /"expiresAt": 2001-01-01T00:00:00.000Z has passed/],
  [{ expiresAt: '2999-01-01T12:00:00' }, /a time with its zone/],
  [{ expiresAt: '2999-02-30' }, /give a date/],
  [{ owner: 'operations' }, /either all admins' or none/],
])('a token is refused with %j', async (members, reason) => {
  const refusal = await refusalOf(admin, 'POST', '/v1/tokens', { owner: 'ztf', scopes: ['read'], ...members });
  expect([refusal.slice(0, 3), refusal]).toEqual([expect.stringMatching(/^40[09]/), expect.stringMatching(reason)]);
});

test('a token publishes only to the streams that it names', async () => {
  const user = await userOf(admin, 'ztf', ['publish:ztf_*', 'publish:gcn']);
  await admin.ok('PUT', '/v1/streams/gcn2');
  await admin.publish('gcn2', readings(0, 1));
  for (const name of ['ztf_a', 'gcn']) {
    expect(await user.ok('PUT', `/v1/streams/${name}`)).toMatchObject({ owner: 'ztf' });
    expect(await user.publish(name, readings(0, 2))).toEqual({ accepted: 2 });
  }
  for (const name of ['gcn2', 'ztf', 'ZTF_a'])
    for (const [method, rest] of [
      ['PUT', ''],
      ['GET', ''],
      ['DELETE', ''],
      ['POST', '/items'],
      ['POST', '/end'],
      ['PUT', '/statistics?rate=1'],
    ])
      expect(await refusalOf(user, method, `/v1/streams/${name}${rest}`)).toBe(
        `403 This needs a token with the scope "publish:${name}".`,
      );
  expect(await refusalOf(user, 'GET', '/v1/streams/ztf_b')).toBe('404 There is no stream "ztf_b".');
  const attempts = [
    ['PUT', '/v1/streams/ztf_a', { private: true, readers: ['friend'] }, /403 .*"read"/],
    ['DELETE', '/v1/streams/ztf_a', undefined, /403 .*"read"/],
    ['POST', '/v1/statements', { text: 'CREATE STREAM other (n INTEGER)' }, /403 .*"publish:other"/],
    ['POST', '/v1/statements', { text: 'DROP STREAM gcn2' }, /403 .*"publish:gcn2"/],
    ['POST', '/v1/statements', { text: 'CREATE VIEW ztf_v AS SELECT n FROM gcn2' }, /403 .*"subscribe"/],
    [
      'PUT',
      '/v1/sources/s',
      { type: 'kafka', brokers: [new URL(admin.url).host], topics: ['t'], stream: 'gcn2' },
      /403 .*"publish:gcn2"/,
    ],
    ['PUT', '/v1/sources/gcn', { type: 'folder', path: data }, /403 Only an admin/],
  ] as const;
  for (const [method, path, body, refusal] of attempts)
    expect(await refusalOf(user, method, path, body)).toMatch(refusal);
  expect(await cli(user, 'publish', 'ztf_photons', 'examples/photons.xml', '--private', '--end')).toMatchObject({
    status: 0,
  });
  expect((await cli(admin, 'stream', 'list')).stdout).toMatch(/^ztf_photons +ztf +its owner +300 +300 +ended$/m);
});

test("revoking a token cuts its connections, and leaves its owner's subscriptions to the next one", async () => {
  const old = await userOf(admin, 'leiden', ['subscribe']);
  const id = await old.subscribe('stream("gcn")/n');
  const open = await follow(old, `/v1/subscriptions/${id}/results`);
  expect(await cli(admin, 'token', 'revoke', old.id)).toMatchObject({
    status: 0,
    stderr: expect.stringContaining("Its owner's subscriptions (1) and sources (0) are paused"),
  });
  await admin.publish('gcn', readings(7, 8));
  await eventually(() => expect(open).toMatchObject({ status: 200, text: '', ended: true }));
  expect(await refusalOf(old, 'GET', `/v1/subscriptions/${id}/results`)).toBe(
    '401 The token is wrong, has expired, or has been revoked.',
  );
  const next = await userOf(admin, 'leiden', ['subscribe']);
  await next.reaches(id, { owner: 'leiden', emitted: 1 });
  expect((await cli(admin, 'token', 'list')).stdout).toMatch(
    new RegExp(`^${old.id} +leiden +subscribe +20\\S+ +20\\S+`, 'm'),
  );
});

test("quotas bound what a token's owner holds, also for requests that come at once", async () => {
  const quotas = {
    subscriptions: 3,
    deliveries: 1,
    streams: 2,
    streamGigabytes: 25,
    sources: 0,
    plugins: 1,
    catalogMegabytes: 1,
  };
  const user = await userOf(admin, 'thrifty', ['subscribe', 'publish:q*', 'plugins'], quotas);
  const past = (name: keyof typeof quotas) =>
    new RegExp(`^403 The token's quota "${name}" is ${quotas[name]}, and "thrifty" would have`);

  await user.ok('PUT', '/v1/streams/q1');
  expect(await refusalOf(user, 'PUT', '/v1/streams/q2', { partitions: 2 })).toMatch(past('streamGigabytes'));
  await user.ok('PUT', '/v1/streams/q2');
  expect(await refusalOf(user, 'PUT', '/v1/streams/q2', { retention: { bytes: 16e9 } })).toMatch(
    past('streamGigabytes'),
  );
  expect(await refusalOf(user, 'PUT', '/v1/streams/q3', { retention: { bytes: 1 } })).toMatch(past('streams'));

  const query = 'stream("q1")';
  const answers = await Promise.all(Array.from({ length: 8 }, () => user.call('POST', '/v1/subscriptions', { query })));
  const ids = answers.filter(({ status }) => status === 201).map(({ json }) => json.id);
  expect(ids).toHaveLength(3);
  const twin = await userOf(admin, 'thrifty', ['subscribe'], quotas);
  expect(await refusalOf(twin, 'POST', '/v1/subscriptions', { query })).toMatch(past('subscriptions'));
  await user.ok('PATCH', `/v1/subscriptions/${ids[0]}`, { query: `${query}/n` });

  const hook = { type: 'webhook', url: admin.url };
  await user.ok('POST', `/v1/subscriptions/${ids[0]}/deliveries`, hook);
  expect(await refusalOf(user, 'POST', `/v1/subscriptions/${ids[1]}/deliveries`, hook)).toMatch(past('deliveries'));
  await user.ok('DELETE', `/v1/subscriptions/${ids[2]}`);
  expect(await refusalOf(user, 'POST', '/v1/subscriptions', { query, deliver: [hook] })).toMatch(past('deliveries'));

  const source = { type: 'kafka', brokers: [new URL(admin.url).host], topics: ['t'] };
  expect(await refusalOf(user, 'PUT', '/v1/sources/q1', source)).toMatch(past('sources'));
  expect((await upload(user, await packageOf('counts', '1.0.0', RANK))).status).toBe(201);
  expect(await refusalOf(user, 'POST', '/v1/plugins', await packageOf('counts', '1.0.1', RANK))).toMatch(
    past('plugins'),
  );
  const table = `name\n${`${'x'.repeat(99)}\n`.repeat(6000)}`;
  await user.ok('PUT', '/v1/catalogs/one', table, { 'content-type': 'text/csv' });
  expect(await refusalOf(user, 'PUT', '/v1/catalogs/two', table, 'text/csv')).toMatch(past('catalogMegabytes'));

  expect(tokenAnswer.parse(await user.ok('GET', '/v1/tokens/self'))).toMatchObject({
    quotas: { ...quotas, connections: 200 },
    usage: {
      subscriptions: 2,
      deliveries: 1,
      streams: 2,
      streamGigabytes: 20,
      sources: 0,
      plugins: 1,
      catalogMegabytes: 1,
    },
  });
  expect((await cli(user, 'token', 'show')).stdout).toMatch(/^subscriptions +3 +2$/m);
});

test("a token's rate and connections are its own", async () => {
  const { stdout } = await cli(
    admin,
    ...'token create hasty --scope read --quota requestsPerSecond=2 --quota connections=none'.split(' '),
  );
  const hasty = new Api(admin.url, stdout.trim());
  const burst = await Promise.all(Array.from({ length: 20 }, () => refusalOf(hasty, 'GET', '/v1/streams')));
  expect(new Set(burst)).toEqual(new Set(['200 undefined', `429 The token's quota "requestsPerSecond" is 2.`]));
  await eventually(() => hasty.ok('GET', '/v1/streams'));

  const single = await userOf(admin, 'hasty', ['read'], { connections: 1 });
  const open = await follow(single, '/v1/network/overview');
  expect(await refusalOf(single, 'GET', '/v1/streams')).toMatch(/^429 The token's quota "connections" is 1/);
  await admin.ok('GET', '/v1/streams');
  open.stop();
  await eventually(() => single.ok('GET', '/v1/streams'));
});

test('a connection past the limit is told so', async () => {
  const idle = Array.from({ length: 40 }, () => connect(Number(new URL(admin.url).port), '127.0.0.1'));
  await Promise.all(idle.map((socket) => once(socket, 'connect')));
  const fresh = async () => (await cli(admin, 'stream', 'list')).stderr;
  await eventually(async () => {
    idle.push(connect(Number(new URL(admin.url).port), '127.0.0.1').on('error', () => {}));
    expect(await fresh()).toBe('error: The gateway has its limit of 40 open connections. Try again shortly.\n');
  });
  for (const socket of idle) socket.destroy();
  await eventually(async () => expect(await fresh()).toBe(''));
});

test('only hashes are stored, and the hub stays closed after a restart', async () => {
  await command.kill('SIGTERM');
  const files = readdirSync(data, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const isStored = (text: string) =>
    files.some(({ parentPath, name }) => readFileSync(join(parentPath, name)).includes(text));
  expect([admin.token!.slice(3), createHash('sha256').update(admin.token!).digest('hex')].map(isStored)).toEqual([
    false,
    true,
  ]);
  const { api } = await serve(data);
  expect((await api.call('GET', '/v1/streams')).status).toBe(401);
  expect(await new Api(api.url, admin.token).ok('GET', '/v1/streams/ztf_photons')).toMatchObject({
    owner: 'ztf',
    private: true,
  });
});
