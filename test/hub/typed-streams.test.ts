import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { array, container, encoded, fill, record } from '../formats/support/avro-files.js';
import { serve, type Api } from '../support/api.js';
import { scratchFolder, starglobe } from '../support/command.js';

let api: Api;

beforeAll(async () => {
  ({ api } = await serve(scratchFolder()));
});

const COLUMNS = [
  { name: 'id', type: 'bigint', required: true },
  { name: 'mjd', type: 'double', unit: 'd', ucd: 'time.epoch' },
];
const CSV = { 'content-type': 'text/csv' };
const put = (name: string, body: object) => api.call('PUT', `/v1/streams/${name}`, body);
const refusal = (status: number, detail: string) => ({ status, json: { detail: expect.stringContaining(detail) } });

async function replay(name: string, query = `stream("${name}")`) {
  await api.ok('POST', `/v1/streams/${name}/end`);
  return api.results(await api.subscribe(query, { from: 'start' }));
}

test('the settings come back, are documented, and describe a stream that has no items yet', async () => {
  const times = { timePath: 'mjd', endPath: 'mjd', tolerance: 0.5, events: 'interval', idleSeconds: 0 };
  expect(await put('C:1', { columns: COLUMNS, ...times })).toMatchObject({ status: 201 });
  expect(await api.ok('GET', '/v1/streams/C%3A1')).toMatchObject({ name: 'C:1', columns: COLUMNS, ...times });
  expect((await api.ok('GET', '/v1/streams/C:1/description')).paths).toMatchObject([
    { path: 'id', type: 'int64' },
    { path: 'mjd', type: 'float64', unit: 'd', ucd: 'time.epoch' },
  ]);
  const { put: route } = (await api.ok('GET', '/openapi.json')).paths['/v1/streams/{name}'];
  const { properties } = route.requestBody.content['application/json'].schema;
  expect(Object.keys(properties)).toEqual(expect.arrayContaining(Object.keys(times)));
  expect(properties.columns.items.properties.type.enum).toContain('blob');
});

const nested = (depth: number): object[] =>
  depth === 0 ? COLUMNS : [{ name: 'a', type: 'record', columns: nested(depth - 1) }];

test.each([
  ['"events" needs a "timePath"', { events: 'interval' }],
  ['"endPath" needs a "timePath"', { endPath: 'b' }],
  ['"tolerance" needs a "timePath"', { tolerance: 0 }],
  ['"idleSeconds"', { idleSeconds: 86_401 }],
  ['either columns or a schema', { columns: COLUMNS, schema: '<!ELEMENT a (b)*>' }],
  ['"columns.0.columns.0.type"', { columns: [{ name: 'a', type: 'record', columns: [{ name: 'b', type: 'int' }] }] }],
  ['at most 16 levels', { columns: nested(16) }],
  ['has no "jd". Did you mean', { columns: COLUMNS, timePath: 'jd' }],
  ['line 2: <import>', { schema: '<schema xmlns="http://www.w3.org/2001/XMLSchema">\n<import/></schema>' }],
])('%s', async (detail, body) => {
  expect(await put('refused', body)).toMatchObject(refusal(400, detail));
  expect(await api.call('GET', '/v1/streams/refused')).toMatchObject({ status: 404 });
});

test('a request is taken whole or not at all, and queries are checked', async () => {
  await put('rows', { columns: COLUMNS, missing: ['--'] });
  expect(await api.call('POST', '/v1/streams/rows/items', 'id,mjd\n1,2\n2,soon\n', CSV)).toMatchObject(
    refusal(400, 'line 3: "mjd" is "soon", which is no number.'),
  );
  await api.ok('POST', '/v1/streams/rows/items', 'ID,MJD\n9007199254740993,--\n', CSV);
  const file = join(fill(scratchFolder(), { 'a.csv': 'mjd,id\n--,007\n' }), 'a.csv');
  expect(await starglobe(['publish', 'rows', file, '--url', api.url])).toMatchObject({ status: 0 });
  expect(await api.call('POST', '/v1/subscriptions', { query: 'stream("rows")[mdj > 1]' })).toMatchObject(
    refusal(400, 'has no "mdj"'),
  );
  expect(await replay('rows')).toBe('{"id":9007199254740993,"mjd":null}\n{"id":7,"mjd":null}\n');
});

test('columns can be added, and stored items still open', async () => {
  await put('grown', {});
  await api.publish('grown', '{"id": "early"}');
  await put('grown', { columns: COLUMNS });
  await api.publish('grown', '{"id": 1}');
  const [id, mjd] = COLUMNS;
  for (const [body, detail] of [
    [{ columns: [id] }, '"mjd" would be gone'],
    [{ columns: [{ ...id, type: 'text' }, mjd] }, '"id" would change from int64 to string'],
    [{ columns: [id, { ...mjd, unit: 's' }] }, 'from float64 in d to float64 in s'],
    [{ schema: '<!ELEMENT a (b)*>' }, 'a DTD has no types'],
  ] as const)
    expect(await put('grown', body)).toMatchObject(refusal(409, detail));
  expect(await put('grown', { columns: [{ name: 'band', type: 'text' }, mjd, id] })).toMatchObject({ status: 200 });
  await api.publish('grown', '{"id": 2, "band": "g"}');
  expect(await replay('grown')).toBe('{"id":"early"}\n{"id":1,"mjd":null}\n{"band":"g","mjd":null,"id":2}\n');

  await put('keyed', { partitions: 2, key: 'id' });
  expect(await put('keyed', { columns: COLUMNS })).toMatchObject(refusal(409, 'their partitions'));
});

test("of a named subscription's stream, only the settings of time can change", async () => {
  await put('source', { columns: COLUMNS });
  const producer = await api.subscribe('stream("source")[id > 1]', { name: 'view' });
  const times = { timePath: 'mjd', events: 'interval', lateness: 1 };
  expect(await put('view', times)).toMatchObject({ status: 200, json: { producer, ...times } });
  expect(await put('view', { ...times, columns: COLUMNS })).toMatchObject(
    refusal(409, 'a plan or a named subscription'),
  );
  const id = await api.subscribe('stream("view")');
  await api.publish('source', '{"id": 1}\n{"id": 2, "mjd": 3}');
  await api.ok('POST', '/v1/streams/source/end');
  expect(await api.results(id)).toBe('{"id":2,"mjd":3}\n');
});

test('a hub and "run" give the same results with an XML Schema', async () => {
  const file = 'examples/photons.xml';
  const schema = 'examples/photons.xsd';
  await starglobe(['publish', 'photons', file, '--schema', schema, '--end', '--url', api.url]);
  const id = await api.subscribe(readFileSync('examples/vela/vela.xq', 'utf8'), { from: 'start' });
  const options = ['--stream', `photons=${file}`, '--schema', `photons=${schema}`, '--format', 'votable'];
  const { stdout } = await starglobe(['run', 'examples/vela/vela.xq', ...options]);
  expect(stdout).toMatch(/datatype="double"[^>]* unit="keV".*<TR>/s);
  await api.reaches(id, { state: 'ended' });
  expect(await api.ok('GET', `/v1/subscriptions/${id}/results?format=votable`)).toBe(stdout);
});

test('events of several megabytes pass a filter whole', async () => {
  const columns = [
    { name: 'grid', type: 'double', list: true },
    { name: 'image', type: 'blob', required: true },
    { name: 'level', type: 'integer', required: true },
  ];
  const schema = record('event', { grid: array('double'), image: 'bytes', level: 'int' });
  const grid = Array.from({ length: 700_000 }, (_, n) => n / 8);
  const image = randomBytes(3_000_000);
  const events = [1, 2].map((level) => ({ grid, image, level }));
  await put('large', { columns });
  const id = await api.subscribe('stream("large")[level = 2]');
  await api.ok('POST', '/v1/streams/large/items', container(schema, events), { 'content-type': 'application/avro' });
  await api.reaches(id, { seen: 2, emitted: 1 });
  const response = await fetch(`${api.url}/v1/subscriptions/${id}/results?format=tar`);
  expect(Buffer.from(await response.arrayBuffer()).includes(encoded(schema, events[1]))).toBe(true);
});
