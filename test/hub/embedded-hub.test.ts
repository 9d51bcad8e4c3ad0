import { networkAnswer } from '../../apps/gateway/src/schemas/network-schemas.js';
import { streamAnswer } from '../../apps/gateway/src/schemas/stream-schemas.js';
import { subscriptionAnswer } from '../../apps/gateway/src/schemas/subscription-schemas.js';
import { serve, type Api } from '../support/api.js';
import { eventually, scratchFolder, starglobe, type Command } from '../support/command.js';
import { readings } from '../support/feed.js';
import { datasetsContract } from './datasets-contract.js';
import { evidenceContract } from './evidence-contract.js';
import { hubContract } from './hub-contract.js';
import { idempotencyContract } from './idempotency-contract.js';
import { steeringContract } from './steering-contract.js';

const data = scratchFolder();
let api: Api;
let command: Command;

beforeAll(async () => {
  ({ api, command } = await serve(data, ['--peers', '2']));
  await api.ok('PUT', '/v1/streams/alerts');
});

describe('the embedded hub', () => hubContract(() => api));
describe("the embedded hub's catalogues and regions", () => datasetsContract(() => api));
describe("the embedded hub's evidence", () => evidenceContract(() => api));
describe("the embedded hub's repeated requests to subscribe", () => idempotencyContract(() => api));
describe("the embedded hub's steering", () => steeringContract(() => api));

test.each(['stream("cases")[ra < 9]', 'SELECT ra FROM cases'])(
  '%s hears of a header that changes its case',
  async (query) => {
    await api.ok('PUT', '/v1/streams/cases');
    for (const table of ['ra\n1\n', 'RA\n3\n'])
      await api.ok('POST', '/v1/streams/cases/items', table, { 'content-type': 'text/csv' });
    await api.reaches(await api.subscribe(query, { from: 'start' }), {
      warnings: [expect.stringMatching(/"RA".*"ra"|"ra".*"RA"/)],
    });
  },
);

const delivering = (delivery: object) => ({ query: 'stream("alerts")', deliver: [delivery] });

test.each<[string, string, unknown, number, RegExp]>([
  ['POST', '/v1/streams/alert/items', '{}', 404, /no stream "alert". Did you mean "alerts"\?/],
  ['PUT', '/v1/streams/a%20b', {}, 400, /a name has up to 128/],
  ['PUT', '/v1/streams/x', { partition: 2 }, 400, /Did you mean "partitions"\?/],
  ['PUT', '/v1/streams/x', { retention: { seconds: 0 } }, 400, /"retention.seconds"/],
  ['PUT', '/v1/streams/x', { peer: '7' }, 400, /No peer "7"/],
  ['PUT', '/v1/streams/x', { schema: 'photon: number' }, 400, /expected a DTD declaration/],
  ['PUT', '/v1/streams/x', { key: 'a/' }, 400, /Expected a name/],
  ['PUT', '/v1/streams/alerts', { partitions: 2 }, 409, /can't change/],
  ['POST', '/v1/subscriptions', '{"query": ', 400, /not JSON/],
  ['POST', '/v1/subscriptions', { query: 'x'.repeat(5e6) }, 413, /at most 4 MB/],
  ['POST', '/v1/subscriptions', { query: 'stream("alerts")', from: 'then' }, 400, /"from"/],
  ['POST', '/v1/subscriptions', { query: 'stream("alerts")', fallback: 'stream("s1")' }, 400, /stream/],
  [
    'POST',
    '/v1/subscriptions',
    { query: 'stream("alerts")', failureWebhook: 'http://localhost:PORT/' },
    400,
    /--allow-private-targets/,
  ],
  ['POST', '/v1/subscriptions', delivering({ type: 'webhook', url: 'http://localhost:PORT/' }), 400, /--allow-private/],
  ['POST', '/v1/subscriptions', delivering({ type: 'webhook', url: 'http://0x7f.1:PORT/' }), 400, /--allow-private/],
  ['POST', '/v1/subscriptions', delivering({ type: 'webhook', url: 'file:///x' }), 400, /"deliver.0.url"/],
  ['POST', '/v1/subscriptions', delivering({ type: 'sms' }), 400, /webhook, email or kafka/],
  ['POST', '/v1/subscriptions', delivering({ type: 'kafka' }), 409, /embedded hub has no Kafka/],
  ['POST', '/v1/subscriptions', delivering({ type: 'kafka', key: 'a/' }), 400, /^"key": Expected a name/],
  ['POST', '/v1/subscriptions', delivering({ type: 'email', to: ['a@example.org'] }), 409, /--smtp/],
  ['POST', '/v1/subscriptions', delivering({ type: 'email', to: ['a@example.org\nBcc: b'] }), 400, /"deliver.0.to.0"/],
  ['POST', '/v1/subscriptions', delivering({ type: 'email', to: ['a@example.org'], text: '{a' }), 400, /stands alone/],
  ['PUT', '/v1/sources/x', { type: 'kafka', brokers: ['localhost:PORT'], topics: ['t'] }, 400, /--allow-private/],
  ['PUT', '/v1/sources/x', { type: 'kafka', brokers: ['localhost'], topics: ['t'] }, 400, /HOST:PORT/],
  ['PUT', '/v1/sources/x', { type: 'kafka', preset: 'gcn', topics: ['t'] }, 400, /needs a "login"/],
  [
    'PUT',
    '/v1/sources/x',
    { type: 'postgres', url: 'postgres://a@localhost:PORT/b', table: 't' },
    400,
    /--allow-private/,
  ],
  [
    'PUT',
    '/v1/sources/x',
    { type: 'postgres', url: 'postgres://a@localhost:PORT/b?sslkey=k', table: 't' },
    400,
    /only parameter/,
  ],
  ['PUT', '/v1/sources/x', { type: 'postgres', url: 'postgres://a@localhost:PORT/b' }, 400, /"table" or "query"/],
  ['PUT', '/v1/sources/x', { type: 'folder', path: data }, 403, /--allow-folder/],
  ['PUT', '/v1/sources/x', { type: 'folder', path: data, read: { fromat: 'csv' } }, 400, /Did you mean "format"/],
  ['GET', '/v1/subscriptions/1%00', undefined, 404, /no subscription/],
  ['GET', '/v1/subscriptions/1/results?after=-1', undefined, 400, /"after"/],
  ['GET', '/v1/subscriptions?after=x', undefined, 400, /"after"/],
  ['GET', '/v1/streams/%E0', undefined, 400, /url/],
  ['GET', '/v2', undefined, 404, /Cannot GET/],
])('%s %s is refused as a problem (%#)', async (method, path, given, status, detail) => {
  // Should a guard fail, the request reaches only this hub.
  const port = new URL(api.url).port;
  const body = typeof given === 'object' ? JSON.parse(JSON.stringify(given).replaceAll(':PORT', `:${port}`)) : given;
  expect(await api.call(method, path, body)).toMatchObject({
    status,
    type: expect.stringContaining('problem+json'),
    json: { status, detail: expect.stringMatching(detail) },
  });
});

test('items need a Content-Type that names their format', async () => {
  expect(
    (await api.call('POST', '/v1/streams/alerts/items', 'a=1', { 'content-type': 'text/plain' })).json,
  ).toMatchObject({ status: 415, detail: expect.stringContaining('text/csv') });
});

test("a query's text is stored as it is, whatever its characters", async () => {
  const query = `for $a in stream("alerts") return "\0 '); DROP TABLE stream; -- 🔭"`;
  expect((await api.ok('GET', `/v1/subscriptions/${await api.subscribe(query)}`)).query).toBe(query);
});

test('collections come in pages, and answers have the members that OpenAPI lists', async () => {
  for (const [path, schema] of [
    ['/v1/streams', streamAnswer],
    ['/v1/subscriptions', subscriptionAnswer],
  ] as const) {
    // A subscription's state may change between the requests.
    await eventually(async () => {
      const { items, next } = await api.ok('GET', path);
      const first = await api.ok('GET', `${path}?limit=1`);
      const rest = await api.ok('GET', `${path}?after=${first.next}`);
      expect([next, [...first.items, ...rest.items]]).toEqual([undefined, items]);
      expect(items.map((item: unknown) => schema.parse(item))).toEqual(items);
    });
  }
  const network = await api.ok('GET', '/v1/network');
  expect(networkAnswer.parse(network)).toEqual(network);
  const { paths } = await api.ok('GET', '/openapi.json');
  expect(paths['/v1/subscriptions'].post.requestBody.content['application/json'].schema.required).toEqual(['query']);
  expect(await api.ok('GET', '/docs')).toContain('swagger-ui');
  expect(await api.ok('GET', '/healthz')).toEqual({ status: 'ok' });
  expect(await api.ok('GET', '/metrics')).toMatch(/^starglobe_published_items_total\{stream="photons"\} 300$/m);
});

test('a port in use, a folder in use and a public address without a token are one line each', async () => {
  const { port } = new URL(api.url);
  expect(await starglobe(['serve', '--port', port, '--data', scratchFolder()])).toMatchObject({
    status: 1,
    stderr: `error: The port 127.0.0.1:${port} is in use. Choose another with --port.\n`,
  });
  expect(await starglobe(['serve', '--port', '0', '--data', data])).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/^error: Another hub is using the data folder .*\n$/),
  });
  expect(await starglobe(['serve', '--host', '0.0.0.0', '--data', data])).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/^error: .* needs a token.*\n$/),
  });
});

test('it stops cleanly, and starts again with a token and a short retention', async () => {
  const { status, stderr } = await command.kill('SIGTERM');
  const [greeting, ...log] = stderr.trimEnd().split('\n');
  expect(status).toBe(0);
  expect(greeting).toMatch(/^StarGlobe is listening/);
  // The log has nothing but the queries that the tests above have made fail.
  expect(log.map((line) => JSON.parse(line))).toMatchObject(
    ['too large to count windows', 'a late item has corrected', 'a window must hold whole items'].map((cause) => ({
      msg: 'a query failed, and waits to be resumed or edited',
      err: { stack: expect.stringContaining(cause) },
    })),
  );
  ({ api } = await serve(data, ['--retention-seconds', '1'], { STARGLOBE_TOKEN: 'sesame' }));
  const headers = { authorization: 'Bearer sesame' };
  for (const path of ['/v1/streams', '/%761/streams', '/metrics'])
    expect((await api.call('GET', path, undefined, { authorization: 'Bearer sesam' })).status).toBe(401);
  expect((await api.call('GET', '/healthz')).status).toBe(200);
  const { id } = await api.ok('POST', '/v1/subscriptions', { query: 'stream("alerts")' }, headers);
  await api.ok('POST', '/v1/streams/alerts/items', readings(0, 3), headers);
  await eventually(async () =>
    expect((await api.call('GET', `/v1/subscriptions/${id}/results`, undefined, headers)).json).toMatchObject({
      status: 410,
      oldest: 3,
    }),
  );
  expect(await starglobe(['subscribe', '--id', id, '--url', api.url, '--token', 'sesame'])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('passed their retention'),
  });
});
