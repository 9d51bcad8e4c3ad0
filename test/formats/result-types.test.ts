import { tableFromIPC } from '@uwdata/flechette';
import { packRows, unpackRows, type Batch } from '#batch';
import { needOf, panesFor, remainderAfter } from '#containment';
import { createWriter, type OutputFormat } from '#formats';
import { QueryRunner, SieveRunner } from '#operators';
import { layoutOf, type Query } from '#plan';
import { compileQuery } from '#query';
import { Driver, load, type Loaded } from '../sql/support.js';
import { array, container, record } from './support/avro-files.js';
import { batchesOf, items, write } from './support/read.js';
import { arrowColumns, streamOf, tableOf } from './support/tables.js';

/* A column's type and shape must not depend on which result comes first, so each test lets every item be the first. */

const POINT = record('point', { mag: ['null', 'float'], band: 'int' });
const ALERT = record('alert', {
  id: 'int',
  flux: ['null', 'double'],
  mag: ['null', 'float'],
  name: ['null', 'string'],
  host: ['null', record('host', { z: 'double' })],
  h: ['null', array(POINT)],
});
const ALERTS = [
  { id: 1, flux: null, mag: null, name: null, host: null, h: null },
  { id: 2, flux: 100, mag: 18, name: '7', host: { z: 1 }, h: [{ mag: 17, band: 1 }] },
  {
    id: 3,
    flux: 2.5,
    mag: 19.5,
    name: 'Vela',
    host: { z: 0.25 },
    h: [
      { mag: null, band: 2 },
      { mag: 18.5, band: 1 },
    ],
  },
];
const JSON_ALERTS = ALERTS.map((alert) => JSON.stringify({ ...alert, h: alert.h ?? [] }));

function rotated<Member>(members: readonly Member[], first: number): Member[] {
  return [...members.slice(first), ...members.slice(0, first)];
}

/** A batch for each alert. */
async function alertsIn(format: 'avro' | 'json'): Promise<Batch[]> {
  const files = format === 'avro' ? ALERTS.map((alert) => container(ALERT, [alert])) : JSON_ALERTS;
  return (await Promise.all(files.map((file) => batchesOf(`a.${format}`, file)))).flat().filter(({ length }) => length);
}

async function liveTable(format: OutputFormat, batches: readonly Batch[], query: string): Promise<Buffer> {
  return (await tableOf(format, batches, query, true, [streamOf(batches)])).bytes;
}

async function expectColumn(batches: Batch[], query: string, path: string, type: string, values: unknown[]) {
  const fields = new Set<string>();
  for (const first of batches.keys()) {
    const inTurn = rotated(batches, first);
    expect(arrowColumns(await liveTable('arrow', inTurn, query))[path]).toEqual({
      type,
      values: rotated(values, first),
    });
    fields.add((await liveTable('votable', inTurn, query)).toString().split('<DATA>')[0]);
  }
  expect(fields.size).toBe(1);
}

const selecting = (column: string) => `SELECT id, ${column} AS x FROM s`;
const returning = (content: string) => `for $a in stream("s") return <r>{ $a/id }${content}</r>`;

describe.each(['avro', 'json'] as const)(
  'whichever %s item is the first, a computed value has the type of',
  (format) => {
    test.each([
      ['flux / 2', 'float64', [null, 50, 1.25]],
      ['flux + 1', 'float64', [null, 101, 3.5]],
      ['log10(flux * 4) > 2', 'boolean', [null, true, false]],
      ['round(flux)', 'float64', [null, 100, 3]],
      ['CASE WHEN id > 1 THEN id END', format === 'avro' ? 'int32' : 'float64', [null, 2, 3]],
      ['CASE WHEN id > 2 THEN 0.5 WHEN id > 1 THEN 1 END', 'float64', [null, 1, 0.5]],
      ['coalesce(flux, 0)', 'float64', [0, 100, 2.5]],
      ['upper(name)', 'string', [null, '7', 'VELA']],
      ['length(name)', 'int64', [null, 1n, 4n]],
      ['CAST(flux AS SMALLINT)', 'int16', [null, 100, 3]],
      ['CAST(flux AS REAL)', 'float32', [null, 100, 2.5]],
      ['CAST(flux AS NUMERIC(6, 2))', 'float64', [null, 100, 2.5]],
      ['CAST(flux AS TEXT)', 'string', [null, '100', '2.5']],
      ['CAST(flux > 3 AS BOOLEAN)', 'boolean', [null, true, false]],
      ["name IN ('a', 'b', 'Vela')", 'boolean', [null, false, true]],
      ['array_count(h.mag)', 'int64', [0n, 1n, 1n]],
      ['array_sum(h.mag)', 'float64', [null, 17, 18.5]],
      ['array_avg(h.mag)', 'float64', [null, 17, 18.5]],
      ['array_min(h.mag)', format === 'avro' ? 'float32' : 'float64', [null, 17, 18.5]],
      ['h.mag + 0.5', 'list of float64', [[], [17.5], [null, 19]]],
    ])('%s', async (column, type, values) => {
      await expectColumn(await alertsIn(format), selecting(column), 'x', type, values);
    });

    test.each([
      ['<x>{ $a/flux div 2 }</x>', 'x', 'float64', [null, 50, 1.25]],
      ['<x n="{ $a/flux * 2 }"/>', 'x/@n', 'float64', [null, 200, 5]],
      ['{ if ($a/flux > 0) then <x>{ math:sqrt($a/flux * $a/flux) }</x> else () }', 'x', 'float64', [null, 100, 2.5]],
      ['{ for $p in $a/h[band] return <x>{ $p/band div 2 }</x> }', 'x', 'list of float64', [[], [0.5], [1, 0.5]]],
      ['<x>{ data($a/h/band) }</x>', 'x', 'string', [null, '1', '2 1']],
    ])('%s', async (content, path, type, values) => {
      await expectColumn(await alertsIn(format), returning(content), path, type, values);
    });
  },
);

describe('whichever item is the first, a copied field has the type and shape in its schema:', () => {
  test.each([
    [selecting('h.mag'), 'x', 'list of float32', [[], [17], [null, 18.5]]],
    [selecting('h[band = 1].mag'), 'x', 'list of float32', [[], [17], [18.5]]],
    [selecting('h[1].band'), 'x', 'int32', [null, 1, 2]],
    [selecting('h'), 'x/band', 'list of int32', [[], [1], [2, 1]]],
    [selecting('host.z'), 'x', 'float64', [null, 1, 0.25]],
    [selecting('host'), 'x/z', 'float64', [null, 1, 0.25]],
    [selecting('coalesce(mag, 99)'), 'x', 'float32', [99, 18, 19.5]],
    [selecting('nullif(id, 1)'), 'x', 'int32', [null, 2, 3]],
    ['SELECT * FROM s', 'h/mag', 'list of float32', [[], [17], [null, 18.5]]],
    ['SELECT * FROM s', 'host/z', 'float64', [null, 1, 0.25]],
    ['SELECT m AS x FROM (SELECT h.mag AS m FROM s) AS inner', 'x', 'list of float32', [[], [17], [null, 18.5]]],
    [returning('{ $a/h/band }'), 'band', 'list of int32', [[], [1], [2, 1]]],
    [returning('{ $a/h[last()]/band }'), 'band', 'int32', [null, 1, 1]],
    [returning('<x>{ data($a/host/z) }</x>'), 'x', 'float64', [null, 1, 0.25]],
  ])('%s gives %s as %s', async (query, path, type, values) => {
    await expectColumn(await alertsIn('avro'), query, path, type, values);
  });

  test('also after a flow has carried only the columns that the query needs', async () => {
    const query = 'SELECT h.mag, host.z FROM s';
    const alerts = await alertsIn('avro');
    const sieve = new SieveRunner(needOf(compileQuery(query, undefined, [streamOf(alerts)]), 0));
    const carried = alerts.map((batch) => unpackRows(packRows({ batch: sieve.prune(batch) })).batch);
    await expectColumn(carried, query, 'mag', 'list of float32', [[], [17], [null, 18.5]]);
    await expectColumn(carried, query, 'z', 'float64', [null, 1, 0.25]);
  });

  test('a union of numbers has the type that holds them all', async () => {
    const schema = record('row', { x: ['null', 'int', 'float'] });
    const files = [null, { int: 16_777_217 }, { float: 0.5 }].map((x) => container(schema, [{ x }], 'always'));
    const batches = (await Promise.all(files.map((file) => batchesOf('a.avro', file)))).flat();
    const filled = batches.filter(({ length }) => length);
    await expectColumn(filled, 'SELECT x FROM s', 'x', 'float64', [null, 16_777_217, 0.5]);
  });
});

describe.each(['avro', 'json'] as const)('a path through an array of %s is a list of any length', (format) => {
  test.each(['SELECT h.band FROM s', 'for $a in stream("s") return <r>{ $a/h/band }</r>'])('%s', async (query) => {
    const alerts = await alertsIn(format);
    expect(String(await liveTable('ndjson', alerts, query))).toBe('{"band":[]}\n{"band":[1]}\n{"band":[2,1]}\n');
    expect(String(await liveTable('csv', alerts, query))).toBe('band\n[]\n[1]\n"[2,1]"\n');
    for (const to of ['fits', 'votable'] as const)
      expect(await items(`a.${to}`, await liveTable(to, [alerts[1], alerts[0]], query))).toEqual([
        { band: [1] },
        { band: [] },
      ]);
  });
});

test('arrays in an array make one list, to which the empty ones add nothing', async () => {
  const batches = await batchesOf('a.json', '{"h": [{"tags": []}, {"tags": ["a"]}]} {"h": [{"tags": []}]}');
  expect(String(await liveTable('ndjson', batches, 'SELECT h.tags FROM s'))).toBe('{"tags":["a"]}\n{"tags":[]}\n');
});

test('a column that began as text takes a later list as JSON', async () => {
  const batches = [...(await batchesOf('a.json', '{"a": null}')), ...(await batchesOf('a.json', '{"a": [1, "b"]}'))];
  expect(arrowColumns(await liveTable('arrow', batches, 'SELECT a FROM s')).a.values).toEqual([null, '[1,"b"]']);
});

describe("a window's", () => {
  const perItem = (column: string) => `for $w in stream("s") |count 1| return <r><x>{ ${column} }</x></r>`;

  test.each([
    ['avg($w/flux)', 'float64', [null, 100, 2.5]],
    ['max($w/mag)', 'float32', [null, 18, 19.5]],
    ['min($w/h/band)', 'int32', [null, 1, 1]],
    ['sum($w/h/band)', 'int64', [0n, 1n, 3n]],
    ['count($w/flux)', 'int64', [0n, 1n, 1n]],
  ])('%s has the type %s', async (column, type, values) => {
    await expectColumn(await alertsIn('avro'), perItem(column), 'x', type, values);
  });

  function typesOf(query: Query, results: Batch) {
    const writer = createWriter('arrow', layoutOf(query), { isLive: true });
    const columns = arrowColumns(Buffer.concat([writer.write(results), ...writer.close()]));
    return Object.values(columns).map(({ type }) => type);
  }

  test('types are the same when it is merged from shared panes', async () => {
    const [alert] = await alertsIn('avro');
    const query = compileQuery(perItem('sum($w/id)'));
    const panes = panesFor(compileQuery(perItem('avg($w/id)')))!;
    const merging = new QueryRunner(remainderAfter(panes, query)!);
    expect(typesOf(query, await merging.push(await new QueryRunner(panes).push(alert)))).toEqual(['int64']);
  });

  test('types outlast a restart', async () => {
    const batches = await alertsIn('avro');
    const driver = new Driver('SELECT max(id), min(h.band) FROM s', [{ ...streamOf(batches), batches }]);
    await driver.push(0, batches[0]);
    driver.restart();
    expect(typesOf(driver.query, await driver.runner.end())).toEqual(['int32', 'int32']);
  });
});

test("a catalogue's columns have their types in a first result that matches no row", async () => {
  const tables: Loaded[] = await load({
    s: [{ id: 1 }],
    c: { kind: 'catalog', rows: 'id,z,name,gaia\n2,0.5,M87,170587115523932323\n' },
  });
  const { query, runner } = new Driver('SELECT z, name, gaia FROM s LEFT JOIN c ON s.id = c.id', tables);
  const writer = createWriter('arrow', layoutOf(query), { isLive: true });
  const first = writer.write(await runner.push(tables[0].batches[0]));
  const second = writer.write(await runner.push((await batchesOf('a.json', '{"id": 2}'))[0]));
  expect(arrowColumns(Buffer.concat([first, second, ...writer.close()]))).toEqual({
    z: { type: 'float64', values: [null, 0.5] },
    name: { type: 'string', values: [null, 'M87'] },
    gaia: { type: 'int64', values: [null, 170587115523932323n] },
  });
});

describe("Avro's decimals", () => {
  function decimals(precision: number, scale: number, unscaled: readonly (bigint | null)[]) {
    const schema = record('row', { d: ['null', { type: 'bytes', logicalType: 'decimal', precision, scale }] });
    const bytesOf = (value: bigint) => Buffer.from(BigInt.asUintN(128, value).toString(16).padStart(32, '0'), 'hex');
    const rows = unscaled.map((value) => ({ d: value === null ? null : bytesOf(value) }));
    return batchesOf('a.avro', container(schema, rows));
  }
  const LONG = [null, 12345678901234567890123456789n, -1n];
  const QUERIES = ['SELECT d FROM s', 'for $r in stream("s") return <r><d>{ data($r/d) }</d></r>'];

  describe.each(QUERIES)('in %s', (query) => {
    test.each(['fits', 'votable'] as const)('keep all their digits in %s', async (format) => {
      const { bytes } = await tableOf(format, await decimals(30, 10, LONG), query);
      expect(write('csv', await batchesOf(`a.${format}`, bytes))).toBe(
        'd\n""\n1234567890123456789.0123456789\n-0.0000000001\n',
      );
    });

    test('are decimals in Arrow', async () => {
      const { bytes } = await tableOf('arrow', await decimals(30, 10, LONG), query, true);
      const column = tableFromIPC(new Uint8Array(bytes), { useDecimalInt: true }).getChildAt(0);
      expect(column.type).toMatchObject({ precision: 30, scale: 10 });
      expect([...column]).toEqual(LONG);
    });
  });

  test.each([
    [15, 3, 999999999999999n, 'float64', 999999999999.999],
    [18, 0, 999999999999999999n, 'int64', 999999999999999999n],
  ])('of %d digits with %d places are numbers that hold them', async (precision, scale, unscaled, type, value) => {
    const { bytes } = await tableOf('arrow', await decimals(precision, scale, [unscaled]));
    expect(arrowColumns(bytes).d).toEqual({ type, values: [value] });
  });

  test('are doubles in a calculation', async () => {
    const { bytes } = await tableOf('arrow', await decimals(30, 1, [15n]), 'SELECT max(d) AS d FROM s', true);
    expect(arrowColumns(bytes).d).toEqual({ type: 'float64', values: [1.5] });
  });
});
