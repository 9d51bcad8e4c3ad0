import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { openSchemas, type SchemaSource, readMessages } from '#formats';
import { decodeBundle } from '../../libs/formats/src/formats/avro/bundle.js';
import { SchemaRegistry } from '../../libs/formats/src/formats/avro/schema-registry.js';
import { scratchFolder } from '../support/command.js';
import { container, fill, framed, NEW_ALERT, OLD_ALERT, record } from './support/avro-files.js';
import { errorOf, items, objectsOf, read } from './support/read.js';

const VALUES = [
  { id: 1, mag: 17.5 },
  { band: 'r', mag: null, id: 2 },
  { id: 3, mag: 18.25 },
];
const MESSAGES = [framed(7, OLD_ALERT, VALUES[0]), framed(8, NEW_ALERT, VALUES[1]), framed(7, OLD_ALERT, VALUES[2])];
const INTERLEAVED = Buffer.concat(MESSAGES);
const SOURCE = record('source', { ra: 'double' });
const nested = (id: number) => framed(id, record('alert', { source: SOURCE }), { source: { ra: 1.5 } });
const folderOf = (files: Record<string, unknown>) => openSchemas(fill(scratchFolder(), files));

describe('with a folder of schemas', () => {
  const schemas = folderOf({ '7.avsc': OLD_ALERT, 'new/8.avsc': `\ufeff${JSON.stringify(NEW_ALERT, null, 2)}` });

  test('two versions are interleaved, and an unknown id is named with its place', async () => {
    const input = Buffer.concat([INTERLEAVED, framed(9, OLD_ALERT, VALUES[0])]);
    for (const sizes of [[1], [1000]]) {
      const { batches, error } = await read('-', input, { schemas, sizes });
      expect(objectsOf(batches)).toEqual(VALUES);
      expect(error).toContain(
        `-, record 4 at byte ${INTERLEAVED.length}: the message's schema id is 9, but the folder`,
      );
    }
  });

  test('without schemas, the id and the option are named', async () => {
    expect(await errorOf('a.avro', INTERLEAVED)).toMatch(/schema id is 7, .* FILE\[schemas=DIR\]/);
  });

  test('a cut inside a message is named, and so are bytes after one', async () => {
    for (let length = 1; length < MESSAGES[1].length; length++) {
      expect(await errorOf('a.avro', INTERLEAVED.subarray(0, MESSAGES[0].length + length), { schemas })).toBe(
        'a.avro, record 2 at byte 10: the input ends inside the message. It is cut off.',
      );
    }
    expect(await errorOf('a.avro', framed(7, NEW_ALERT, { band: 'infrared', mag: 1, id: 1 }), { schemas })).toContain(
      'The one before may have been written with another schema',
    );
  });

  test('documents keep each id and record, and need no schemas, also when they are read as a request', async () => {
    const [sent] = (await read('-', INTERLEAVED, { schemas, pageBytes: Infinity })).parts[0].documents();
    const { parts, batches } = await read('-', sent.bytes, { options: sent.options });
    expect(objectsOf(batches)).toEqual(VALUES);
    const [stored] = parts[0].documents();
    expect(decodeBundle(stored.bytes).map(({ envelope, bytes }) => [envelope.frame, bytes])).toEqual(
      MESSAGES.map((message) => [message.readUInt32BE(1), message.subarray(5)]),
    );
  });

  const alert = (namespace: string) => ({ ...record('alert', { source: `${namespace}.source` }), namespace });
  const source = (namespace: string, fields = SOURCE) => ({ ...fields, namespace });

  test.each<[string, number, Record<string, unknown>]>([
    ['a file of its number', 5, { '5.avsc': alert('x'), 'types/source.avsc': source('x') }],
    [
      'a folder of its number, whose types go first',
      5,
      { '4/s.avsc': source('x', record('source', {})), '5/a.avsc': alert('x'), '5/s.avsc': source('x') },
    ],
    ["Rubin's version", 1102, { '11/2/a.avsc': alert('lsst.v11_2'), '11/2/s.avsc': source('lsst.v11_2') }],
    [
      "Rubin's alert, beside a schema that nothing refers to",
      1100,
      { '1100/a.avsc': alert('lsst.v11_0'), '1100/s.avsc': source('lsst.v11_0'), '1100/unused.avsc': OLD_ALERT },
    ],
  ])('an id finds %s', async (_, id, files) => {
    expect(await items('a.avro', nested(id), { schemas: folderOf(files) })).toEqual([{ source: { ra: 1.5 } }]);
  });

  test.each<[RegExp, Record<string, unknown>]>([
    [/5\.avsc: the schema can't be used: it uses the type "x\.source"/, { '5.avsc': alert('x') }],
    [/5\.avsc: the schema can't be used: it is not JSON/, { '5.avsc': '{' }],
    [/a\.avsc: both this and .*b\.avsc could be the schema 5/, { '5/a.avsc': OLD_ALERT, '5/b.avsc': NEW_ALERT }],
  ])('%s', async (message, files) => {
    expect(await errorOf('a.avro', nested(5), { schemas: folderOf(files) })).toMatch(message);
  });
});

describe('with a registry', () => {
  const entry = (schema: unknown, ...subjects: string[]) => ({
    schema: JSON.stringify(schema),
    references: subjects.map((subject) => ({ name: subject, subject, version: 2 })),
  });
  const answers: Record<string, [number, unknown]> = {
    'schemas/ids/7': [200, entry(OLD_ALERT)],
    'schemas/ids/8': [200, entry(NEW_ALERT)],
    'schemas/ids/10': [200, entry(record('alert', { source: 'source' }), 'a/b')],
    'subjects/a%2Fb/versions/2': [200, entry(SOURCE, 'a/b')],
    'schemas/ids/11': [200, entry(OLD_ALERT, 'gone')],
    'schemas/ids/12': [200, { schemaType: 'PROTOBUF', schema: 'message A {}' }],
    'schemas/ids/13': [500, {}],
    'schemas/ids/14': [404, {}],
    'schemas/ids/15': [302, {}],
  };
  const SILENT_ID = 16;
  let asked: string[];
  let address: string;
  let schemas: SchemaSource;

  const server = createServer(({ url = '', headers }, response) => {
    const route = url.replace('/registry/', '');
    asked.push(route);
    if (route === `schemas/ids/${SILENT_ID}`) return;
    const isKnown = headers.authorization === `Basic ${btoa('me:p@ss')}`;
    const [status, body] = isKnown ? (answers[route] ?? [404, { error_code: 40403 }]) : [401, {}];
    response.writeHead(status, { location: '/registry/schemas/ids/7' }).end(JSON.stringify(body));
  });

  beforeAll(async () => {
    await once(server.listen(0, '127.0.0.1'), 'listening');
    address = `http://me:p%40ss@127.0.0.1:${(server.address() as AddressInfo).port}/registry/`;
  });
  beforeEach(() => void ([asked, schemas] = [[], openSchemas(address)]));
  afterAll(() => server.close().closeAllConnections());

  test('each id is asked for once, also an unknown one', async () => {
    for (let round = 0; round < 2; round++) {
      expect(await items('a.avro', INTERLEAVED, { schemas })).toEqual(VALUES);
      expect(await errorOf('a.avro', nested(9), { schemas })).toContain(
        "id is 9, but the schema registry doesn't have",
      );
    }
    expect(asked).toEqual(['schemas/ids/7', 'schemas/ids/8', 'schemas/ids/9']);
  });

  test('references are followed, each once', async () => {
    expect(await items('a.avro', nested(10), { schemas })).toEqual([{ source: { ra: 1.5 } }]);
  });

  test.each([
    [11, 'it refers to subjects/gone/versions/2'],
    [12, 'its type is "PROTOBUF", not Avro'],
  ])('a schema that is no usable Avro rejects its messages, and is remembered: %s, %s', async (id, message) => {
    const spans = [nested(id), nested(id)].map((bytes) => ({ bytes, start: 0, end: bytes.length }));
    const { faults } = await readMessages(spans, { schemas });
    expect([...faults.values()]).toEqual([expect.stringContaining(message), expect.stringContaining(message)]);
    expect(asked.filter((route) => route.startsWith('schemas'))).toHaveLength(1);
  });

  test.each([
    [13, 'the status 500'],
    [14, 'the status 404'],
    [15, 'the status 302'],
  ])('a failure is no unknown id, and is not remembered: %s, %s', async (id, message) => {
    const error = await errorOf('a.avro', nested(id), { schemas });
    expect(error).toContain(message);
    expect(error).not.toContain('p%40ss');
    await errorOf('a.avro', nested(id), { schemas });
    expect(asked.filter((route) => route.startsWith('schemas'))).toHaveLength(2);
  });

  test('one that does not answer is given up', async () => {
    schemas = new SchemaRegistry(new URL(address), undefined, 50);
    expect(await errorOf('a.avro', nested(SILENT_ID), { schemas })).toContain("didn't answer within 0.05 s");
  });
});

test.each([[[50_000]], [[100_000, 7, 33_333]]])(
  'large records are the same when chunks of %j bytes cut them',
  async (sizes) => {
    const schema = record('alert', { id: 'int', texts: { type: 'array', items: 'string' } });
    const values = Array.from({ length: 24 }, (_, id) => ({
      id,
      texts: Array(1 + (id % 8)).fill(`${id}`.repeat(5000)),
    }));
    const messages = Buffer.concat(values.map((value) => framed(1, schema, value)));
    const schemas = folderOf({ '1.avsc': schema });
    expect(await items('a.avro', container(schema, values), { sizes })).toEqual(values);
    const { batches, error } = await read('a.avro', Buffer.concat([messages, framed(2, schema, values[0])]), {
      sizes,
      schemas,
    });
    expect(objectsOf(batches)).toEqual(values);
    expect(error).toContain(`record 25 at byte ${messages.length}`);
  },
);
