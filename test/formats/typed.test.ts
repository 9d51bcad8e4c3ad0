import { Readable } from 'node:stream';
import { streams } from 'avsc';
import { decodedFor } from '#containment';
import { declaredSchemaOf, decodeDocument, describeItems, NOTHING, readInput, wantedBy } from '#formats';
import type { ColumnSpec } from '#plan';
import { plan, runBatches } from '../engine/run-query.js';
import { array, container, record } from './support/avro-files.js';
import { batchesOf, errorOf, items, objectsOf, read, write } from './support/read.js';
import { arrowColumns, tableOf } from './support/tables.js';

const typed = (...columns: ColumnSpec[]) => ({ schema: declaredSchemaOf({ columns }, 'columns') });
const x = (type: ColumnSpec['type'], more: Partial<ColumnSpec> = {}) => typed({ name: 'x', type, ...more });
const point: ColumnSpec[] = [
  { name: 'ra', type: 'double', required: true, unit: 'deg', ucd: 'pos.eq.ra' },
  { name: 'dec', type: 'real' },
];
const EVENT = typed(
  { name: 'id', type: 'bigint', required: true },
  { name: 'Name', type: 'text' },
  { name: 'at', type: 'record', columns: point },
  { name: 'counts', type: 'smallint', list: true, unit: 'ct' },
  { name: 'good', type: 'boolean' },
  { name: 'image', type: 'blob' },
);
const CSV = `ID,name,at/ra,at.dec,counts,good,image
9007199254740993,007,1.5,0.1,"[1,null,-32768]",T,AQID
-9223372036854775808,,,,,,
`;
const STORED =
  '{"id":9007199254740993,"Name":"007","at":{"ra":1.5,"dec":0.1},"counts":[1,null,-32768],"good":true,"image":"AQID"}\n' +
  '{"id":-9223372036854775808,"Name":null,"at":null,"counts":[],"good":null,"image":null}\n';

describe('any format gives the same typed items', () => {
  const avro = record('e', {
    good: ['null', 'boolean'],
    id: 'long',
    NAME: 'string',
    at: ['null', record('p', { dec: 'double', ra: 'float' })],
    counts: array(['null', 'int']),
    image: 'bytes',
  });
  test.each([
    ['a.csv', CSV],
    ['a.ndjson', STORED],
    [
      'a.json',
      `[{"image": "AQID", "good": 1, "counts": [1.0, NaN, "-32768"], "at": {"RA": "1.5", "dec": 1e-1}, "name": "007",
       "id": "9007199254740993"}, {"id": -9223372036854775808, "counts": null, "at": {"ra": null}}]`,
    ],
    [
      'a.xml',
      `<r xmlns:i="http://www.w3.org/2001/XMLSchema-instance"><e id="9007199254740993"><counts>1</counts><counts/>
       <name>007</name><counts> −32768 </counts><at ra="1.5"><dec>.1</dec></at><good>true</good><image>AQ\nID</image></e>
       <e><id>-9223372036854775808</id><at i:nil="true"/><name> </name></e></r>`,
    ],
    [
      'a.avro',
      container(avro, [
        {
          id: 2n ** 53n + 1n,
          NAME: '007',
          at: { ra: 1.5, dec: 0.1 },
          counts: [1, null, -32768],
          good: true,
          image: Buffer.of(1, 2, 3),
        },
        { id: -(2n ** 63n), NAME: '', at: null, counts: [], good: null, image: Buffer.of() },
      ]),
    ],
  ])('%s, also once stored', async (name, content) => {
    const { parts, batches, error } = await read(name, content, EVENT);
    expect([error, write('ndjson', batches)]).toEqual([undefined, STORED]);
    const documents = parts.flatMap((part) => [...part.documents()]);
    expect(documents.map(({ options }) => options)).toEqual(documents.map(() => ({ format: 'avro' })));
    expect(
      write(
        'ndjson',
        documents.map((document) => decodeDocument(document, 'stored')),
      ),
    ).toBe(STORED);
  });

  test.each(['fits', 'votable', 'csv', 'xml'] as const)('results in %s can be published again', async (format) => {
    const text = STORED.split('\n')[0];
    const { bytes } = await tableOf(format, await batchesOf('a.ndjson', text, EVENT));
    expect(write('ndjson', await batchesOf(`a.${format}`, bytes, EVENT))).toBe(`${text}\n`);
  });
});

test('a packet is a container that another Avro reader opens, whatever the names', async () => {
  const setting = typed(
    { name: 'n', type: 'smallint' },
    { name: '1RXS', type: 'text', required: true },
    { name: 'v', type: 'double', list: true },
  );
  const [batch] = await batchesOf('a.ndjson', '{"1rxs": "é", "n": -300, "v": [0.5, null]}\n', setting);
  const records = await Readable.from([batch.packet(0)?.bytes])
    .pipe(new streams.BlockDecoder())
    .toArray();
  expect(records.map((own) => ({ ...own }))).toEqual([{ n: -300, _1: 'é', v: [0.5, NaN] }]);
});

test.each<[ColumnSpec['type'], string, string]>([
  ['smallint', '32768', 'is beyond the range of the type smallint'],
  ['integer', '-2147483649', 'is beyond the range of the type integer'],
  ['bigint', '9223372036854775808', 'is beyond the range of the type bigint'],
  ['bigint', '-9223372036854775809', 'is beyond the range of the type bigint'],
  ['bigint', '1.23457E+15', 'is no whole number'],
  ['integer', '1.0000000000000000001', 'is no whole number'],
  ['integer', 'true', 'is no whole number'],
  ['real', '1e39', 'is beyond the range of the type real'],
  ['double', '1e999', 'is beyond the range of the type double'],
  ['double', '"1,5"', 'is no number'],
  ['boolean', '2', 'is neither true nor false'],
  ['text', '7', 'is a number, not text'],
  ['blob', '1234', 'is a number, not a blob'],
  ['blob', '"AQI?"', 'is not base64'],
  ['blob', '"AQIDB"', 'is not base64'],
  ['blob', '"AQ="', 'is not base64'],
])('a %s cannot be %s', async (type, value, fault) => {
  const { batches, error } = await read('a.ndjson', `{}\n{"x": ${value}}\n{}\n`, x(type));
  expect(error).toBe(`a.ndjson, line 2: "x" is "${value.replaceAll('"', '')}", which ${fault}.`);
  expect(objectsOf(batches)).toEqual([{ x: null }]);
});

test.each<[ColumnSpec['type'], string, string?]>([
  ['smallint', '32767'],
  ['integer', '-2147483648'],
  ['bigint', '9223372036854775807'],
  ['bigint', '-4503599627370497'],
  ['double', '-Infinity', '"-INF"'],
  ['text', '"NaN"'],
  ['text', '" "'],
  ['blob', '"AQ"', '"AQ=="'],
])('a %s can be %s', async (type, value, stored = value) => {
  expect(write('ndjson', await batchesOf('a.json', `{"x": ${value}}`, x(type)))).toBe(`{"x":${stored}}\n`);
});

test.each([
  ['{"name": "a"}', '"id" is required, but is missing.'],
  ['{"id": null}', '"id" is required, but is missing.'],
  ['{"id": 1, "at": {"dec": 1}}', '"at/ra" is required, but is missing.'],
  ['{"id": 1, "nam": "a"}', 'there is no column "nam". Did you mean "Name"?'],
  ['{"id": 1, "at": {"ra": 1, "de": 1}}', 'there is no column "at/de". Did you mean "dec"?'],
  ['{"id": 1, "ID": 2}', 'both "id" and "ID" are "id".'],
  ['{"id": [1]}', '"id" is a list or is repeated, but its column holds one value.'],
  ['{"id": 1, "id": 1}', '"id" is a list or is repeated, but its column holds one value.'],
  ['{"id": {"a": 1}}', '"id" has a field "a", but its type is bigint.'],
  ['{"id": 1, "at": 5}', '"at" is "5", which is no record.'],
  ['{"id": 1, "at": {"ra": 1}, "at.dec": 1}', '"at" is given both whole and by its fields.'],
  ['{"id": 1, "counts": [[1]]}', '"counts" has a list in a list.'],
  ['{"id": 1, "counts": [1, 2.5]}', '"counts" is "2.5", which is no whole number.'],
  ['7', 'the item is "7", which is no record.'],
])('%s is refused', async (line, reason) => {
  expect(await errorOf('a.ndjson', line, EVENT)).toBe(`a.ndjson, line 1: ${reason}`);
});

test('a required list may be empty, and a required record may have no values, but neither may be null', async () => {
  const list = x('text', { list: true, required: true });
  const nested = x('record', { required: true, columns: [point[1]] });
  expect(await items('a.json', '{"x": []}', list)).toEqual([{ x: [] }]);
  expect(await items('a.xml', '<r><e><x></x></e></r>', nested)).toEqual([{ x: { dec: null } }]);
  for (const setting of [list, nested])
    expect(await errorOf('a.json', '{"x": null}', setting)).toContain('is required');
});

test("a binary format's fault names the record", async () => {
  const file = (type: string, ...values: unknown[]) =>
    container(
      record('a', { x: type }),
      values.map((x) => ({ x })),
    );
  expect(await errorOf('a.avro', file('double', 1, 2 ** 60), x('bigint'))).toMatch(/^a.avro, record 2: .* lost digits/);
  expect(await errorOf('a.avro', file('bytes', Buffer.of(1)), x('text'))).toContain('which is a blob');
});

test("Avro's lists of floats are converted and checked like any others", async () => {
  const file = (type: string, ...lists: number[][]) =>
    container(
      record('a', { x: array(type), after: 'int' }),
      lists.map((x) => ({ x, after: 7 })),
    );
  const list = (type: ColumnSpec['type']) => typed({ name: 'x', type, list: true }, { name: 'after', type: 'integer' });
  for (const from of ['float', 'double'])
    for (const to of ['real', 'double', 'bigint'] as const)
      expect(await items('a.avro', file(from, [3, NaN, -1], []), list(to))).toEqual([
        { x: [3, null, -1], after: 7 },
        { x: [], after: 7 },
      ]);
  const options = { missing: [-1] };
  expect(await items('a.avro', file('double', [3, -1]), { ...list('double'), options })).toMatchObject([
    { x: [3, null] },
  ]);
  expect(await errorOf('a.avro', file('double', [1e39]), list('real'))).toContain('beyond the range');
  expect(await errorOf('a.avro', file('double', [0.5]), list('bigint'))).toContain('no whole number');
  expect(
    await errorOf(
      'a.avro',
      file('double', [1]),
      typed({ name: 'x', type: 'double' }, { name: 'after', type: 'integer' }),
    ),
  ).toContain('"x" is a list');
});

test('names that differ only in case must be written exactly', async () => {
  const setting = typed({ name: 'Mag', type: 'integer' }, { name: 'MAG', type: 'integer' });
  expect(await items('a.csv', 'MAG,Mag\n1,2', setting)).toEqual([{ Mag: 2, MAG: 1 }]);
  expect(await errorOf('a.csv', 'mag\n1', setting)).toContain('"mag" may be "Mag" or "MAG"');
});

test('sentinels are missing before the types are checked', async () => {
  const options = { missing: ['--', -99999] };
  expect(await items('a.csv', 'x\n--\n-99999\n5', { ...x('smallint'), options })).toEqual([
    { x: null },
    { x: null },
    { x: 5 },
  ]);
  expect(await errorOf('a.csv', 'x\n1\n--', { ...x('smallint', { required: true }), options })).toContain('line 3');
});

test('types, units and UCDs reach descriptions and tables', async () => {
  const batches = await batchesOf('a.csv', CSV, EVENT);
  const expected = [
    { path: 'id', type: 'int64' },
    { path: 'Name', type: 'string' },
    { path: 'at/ra', type: 'float64', unit: 'deg', ucd: 'pos.eq.ra' },
    { path: 'at/dec', type: 'float32' },
    { path: 'counts', type: 'int16', unit: 'ct', repeated: true },
    { path: 'good', type: 'boolean' },
    { path: 'image', type: 'bytes' },
  ];
  const byPath = (paths: { path: string }[]) => Object.fromEntries(paths.map((own) => [own.path, own]));
  for (const stored of [batches, []])
    expect(byPath((await describeItems(Readable.from(stored), () => EVENT.schema?.fields)).paths)).toMatchObject(
      byPath(expected),
    );
  const columns = arrowColumns((await tableOf('arrow', batches)).bytes);
  expect(Object.keys(columns)).toEqual(expected.map(({ path }) => path));
  expect(columns).toMatchObject({
    id: { type: 'int64', values: [2n ** 53n + 1n, -(2n ** 63n)] },
    'at/ra': { type: 'float64', unit: 'deg', ucd: 'pos.eq.ra' },
    counts: { type: 'list of int16', unit: 'ct' },
    image: { type: 'binary' },
  });
  expect((await tableOf('votable', batches)).bytes.toString()).toMatch(/<FIELD[^>]* unit="deg" ucd="pos.eq.ra"/);
  expect((await tableOf('fits', batches)).bytes.toString('latin1')).toMatch(/TUNIT3 += 'deg/);
});

test('a query that hands on whole items decodes only what it tests', async () => {
  const setting = typed({ name: 'grid', type: 'double', list: true }, { name: 'level', type: 'integer' });
  const lines = [1, 2].map((level) => JSON.stringify({ level, grid: Array(1000).fill(level / 4) }));
  const [document] = (await read('a.ndjson', `${lines.join('\n')}\n`, setting)).parts[0].documents();
  const query = plan('stream("s")[level = 2]');
  const decode = (wanted = wantedBy([decodedFor(query)])) => decodeDocument(document, 's', { wanted, onFields() {} });
  expect([decode().shape(1).endCell, decode(NOTHING).shape(1).endCell]).toEqual([1, 1]);
  expect(runBatches(query, [decode()]).results).toHaveLength(1);
  expect(await items('a.avro', decode().packet(1)!.bytes)).toEqual([JSON.parse(lines[1])]);
});

test('what missing values add is counted, and limited', async () => {
  const wide = Array.from({ length: 1000 }, (_, n): ColumnSpec => ({ name: `c${n}`, type: 'text' }));
  const chunks = Readable.from([Buffer.from('{}\n'.repeat(1000))]);
  const sizes: number[] = [];
  let bytes = 0;
  const onBytes = (count: number) => (bytes += count);
  for await (const { batch } of readInput({ source: 'a.ndjson', chunks, ...typed(...wide), wanted: NOTHING, onBytes }))
    sizes.push(batch.length);
  expect([bytes, Math.max(...sizes) < 600]).toEqual([1_000_000, true]);
  const many = JSON.stringify({ x: Array(1000).fill({ c0: 'a' }) });
  expect(await errorOf('a.json', many, x('record', { list: true, columns: wide }))).toContain(
    'more than 1000000 values',
  );
});

test.each<[string, ColumnSpec[]]>([
  ['a typed stream needs at least one column', []],
  ['"ra" is declared twice', [...point, { name: 'ra', type: 'text' }]],
  ['"a" is a record, and needs columns', [{ name: 'a', type: 'record' }]],
  ['"a" has columns, which only a record', [{ name: 'a', type: 'text', columns: point }]],
  ['"a" is "hex", which only a blob', [{ name: 'a', type: 'text', hex: true }]],
  [
    '"a/@b" can only hold a single value',
    [{ name: 'a', type: 'record', columns: [{ name: '@b', type: 'text', list: true }] }],
  ],
  ['"#text" is a record\'s own text', [{ name: '#text', type: 'text' }]],
  ['more than 2000 columns', Array.from({ length: 2001 }, (_, n) => ({ name: `c${n}`, type: 'text' }))],
])('columns are refused: %s', (message, columns) => {
  expect(() => typed(...columns)).toThrow(message);
});
