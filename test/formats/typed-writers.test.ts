import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import type { Label } from '#batch';
import { createWriter, OutputError } from '#formats';
import { layoutOf } from '#plan';
import { compileQuery } from '#query';
import { SEED } from './support/arbitraries.js';
import { handMadeFits } from './support/fits-files.js';
import { batchesOf, items, objectsOf, treesOf, write } from './support/read.js';
import { arrowColumns, declaredColumn, tableOf, TYPED_FORMATS } from './support/tables.js';

const json = (text: string) => batchesOf('a.json', text);
const column = (cells: string[]) => batchesOf('a.csv', ['n,x', ...cells.map((cell) => `1,${cell}`)].join('\n'));
const arrowOf = async (batches, query?: string, isLive?: boolean) =>
  arrowColumns((await tableOf('arrow', batches, query, isLive)).bytes);
const readBack = async (format, batches, query?: string) =>
  batchesOf(`a.${format}`, (await tableOf(format, batches, query)).bytes);
const writerOf = (format, isLive: boolean) => createWriter(format, layoutOf(compileQuery('stream("s")')), { isLive });

describe('the type of a column that declares none', () => {
  test.each([
    [['170587115523932323', '170587115523932324', ''], 'int64', [170587115523932323n, 170587115523932324n, null]],
    [['-9223372036854775808', '+5', '−7', 'NaN'], 'int64', [-(2n ** 63n), 5n, -7n, null]],
    [['1', '18446744073709551615'], 'uint64', [1n, 2n ** 64n - 1n]],
    [['1', '2.5', '.5', '1e3', '-INF', '-0'], 'float64', [1, 2.5, 0.5, 1000, -Infinity, -0]],
    [['100000000000000000000', '1'], 'float64', [1e20, 1]],
    [['−170587115523932323', '0'], 'int64', [-170587115523932323n, 0n]],
    [['−0.12345678901234567', '1.5e-300'], 'float64', [-0.12345678901234566, 1.5e-300]],
    [['', ''], 'float64', [null, null]],
  ])('%j are %s', async (cells, type, values) => {
    expect((await arrowOf(await column(cells))).x).toEqual({ type, values });
  });

  test.each([
    [['7', '007']],
    [['-00', '12']],
    [['1.50', 'bright']],
    [['170587115523932323', '0.5']],
    [['-1', '18446744073709551615']],
    [['123456789012345678901234567']],
    [['2E4012']],
    [['1e-999']],
    [['true', 'false']],
  ])('%j stay text', async (values) => {
    expect((await arrowOf(await column(values))).x).toEqual({ type: 'string', values });
  });

  test('JSON keeps its strings, truth values and lists', async () => {
    const rows = '{"s": "1", "b": true, "l": [1, null], "t": ["a"]} {"b": null, "l": [], "t": "b"} {"l": null}';
    expect(await arrowOf(await json(rows))).toEqual({
      s: { type: 'string', values: ['1', null, null] },
      b: { type: 'boolean', values: [true, null, null] },
      l: { type: 'list of int64', values: [[1n, null], [], null] },
      t: { type: 'list of string', values: [['a'], ['b'], null] },
    });
  });

  test('the last of many results still decides', async () => {
    const batches = [...(await json('{"a": 1}'.repeat(20_000))), ...(await json('{"a": 0.5, "b": "late"}'))];
    const { a, b } = await arrowOf(batches);
    expect([a.type, a.values.length, a.values.slice(-2), b.values.slice(-2)]).toEqual([
      'float64',
      20_001,
      [1, 0.5],
      [null, 'late'],
    ]);
  });
});

describe('declared types, units and UCDs', () => {
  const parallax = { declared: 'float32', unit: 'mas', ucd: 'pos.parallax' };
  const kept = { type: 'float32', unit: 'mas', ucd: 'pos.parallax' };

  test.each([
    ['<r>{ $r/x }</r>', 'x'],
    ['<r><d>{ data($r/x) }</d></r>', 'd'],
    ['<r><d>{ $r?"x" }</d></r>', 'd'],
    ['<r><d>{ $r/x/text() }</d></r>', 'd'],
    ['<r d="{ $r/x }"/>', '@d'],
    ['<r>{ for $x in $r/x return <d>{ data($x) }</d> }</r>', 'd'],
    ['data($r/x)', 'value'],
  ])('are kept by %s', async (result, path) => {
    const columns = await arrowOf([declaredColumn(parallax, ['1.5'])], `for $r in stream("s") return ${result}`);
    expect(columns).toEqual({ [path]: { ...kept, values: [1.5] } });
  });

  test('are kept by a renamed field that has no value', async () => {
    const query = 'for $r in stream("s") return <r><d>{ data($r/x) }</d></r>';
    expect((await arrowOf([declaredColumn(parallax, [''])], query)).d).toEqual({ ...kept, values: [null] });
  });

  test.each([
    ['{ $r/x * 0.001 }', { type: 'float64', values: [0.0015] }],
    ['{ data($r/x) } mas', { type: 'string', values: ['1.5 mas'] }],
  ])('are not passed on to %s', async (content, expected) => {
    const query = `for $r in stream("s") return <r><d>${content}</d></r>`;
    expect((await arrowOf([declaredColumn(parallax, ['1.5'])], query)).d).toEqual(expected);
  });

  test('bytes are binary in Arrow', async () => {
    const { x } = await arrowOf([declaredColumn({ declared: 'bytes' }, ['AP8=', '', 'AQID'])]);
    expect(x).toEqual({ type: 'binary', values: [[0, 255], null, [1, 2, 3]] });
  });

  test('types that differ give way to one that holds all values', async () => {
    const batches = [
      declaredColumn({ declared: 'float32' }, ['0.5']),
      declaredColumn({ declared: 'float64' }, ['0.1']),
    ];
    expect((await arrowOf(batches)).x).toEqual({ type: 'float64', values: [0.5, 0.1] });
  });

  test.each<[string, Partial<Label>[]]>([
    ['units: deg and rad', [{ unit: 'deg' }, { unit: 'rad' }]],
    [
      'frames: ICRS and FK4 B1950',
      [{ coordinateSystem: { system: 'ICRS' } }, { coordinateSystem: { system: 'eq_FK4' }, frame: 'FK4 B1950' }],
    ],
    ['time systems: TT and UTC', [{ timeSystem: { timescale: 'TT' } }, { timeSystem: { timescale: 'UTC' } }]],
  ])('a column is refused if it mixes %s', async (mixture, declarations) => {
    const batches = declarations.map((declaration) => declaredColumn({ declared: 'float64', ...declaration }, ['1']));
    await expect(tableOf('arrow', batches)).rejects.toThrow(`"x" has values in different ${mixture}.`);
  });
});

describe.each(['votable', 'fits'] as const)('%s that is read again', (format) => {
  test.each(['scaled', 'variable'])('has the values of %s.fits', async (name) => {
    const batches = await batchesOf('a.fits', readFileSync(`test/fixtures/fits/${name}.fits`));
    expect(write('csv', await readBack(format, batches))).toBe(write('csv', batches));
  });

  test('has the declared type, the unit and the UCD', async () => {
    const [row] = treesOf(
      await readBack(format, [declaredColumn({ declared: 'int16', unit: 'ct', ucd: 'phot.count' }, ['3', ''])]),
    );
    expect(row.children).toMatchObject([
      { name: 'x', declared: 'int16', unit: 'ct', ucd: 'phot.count', children: [{ text: '3' }] },
    ]);
  });

  test.each([
    ['int8', '-128', '127'],
    ['uint8', '0', '255'],
    ['int16', '-32768', '32767'],
    ['uint16', '0', '65535'],
    ['int32', '-2147483648', '2147483647'],
    ['uint32', '0', '4294967295'],
    ['int64', '-9223372036854775808', '0'],
    ['int64', '-9223372036854775808', '9223372036854775807'],
    ['uint64', '0', '18446744073709551615'],
  ])('tells a missing %s from %s and %s', async (declared, least, most) => {
    expect(write('csv', await readBack(format, [declaredColumn({ declared }, [least, '', most])]))).toBe(
      `x\n${least}\n""\n${most}\n`,
    );
  });

  test('has any numbers, names and lists', async () => {
    const number = fc.oneof(fc.integer(), fc.double({ noNaN: true, noDefaultInfinity: true }));
    const row = fc.record({
      id: fc.option(fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n).map(String)),
      flux: fc.option(number),
      name: fc.option(fc.stringMatching(/^[A-Z][ -~]*[a-z]$/)),
      pair: fc.tuple(fc.option(fc.integer()), fc.option(fc.integer())),
      curve: fc.array(fc.option(number), { minLength: 1, maxLength: 4 }),
    });
    await fc.assert(
      fc.asyncProperty(fc.array(row, { minLength: 1, maxLength: 6 }), async (rows) => {
        const batches = await json(JSON.stringify(rows).replace(/"id":"(-?\d+)"/g, '"id":$1'));
        expect(write('csv', await readBack(format, batches))).toBe(write('csv', batches));
      }),
      { seed: SEED, numRuns: 100 },
    );
  });

  test('has more results than are held in memory', async () => {
    const rows = Array.from({ length: 12_000 }, (_, n) => ({
      n,
      text: `${n}x`.padEnd(1000, 'x'),
      list: [n, n].slice(n % 2),
    }));
    const { bytes } = await tableOf(format, await json(JSON.stringify(rows)));
    expect(JSON.stringify(await items(`a.${format}`, bytes)) === JSON.stringify(rows)).toBe(true);
  });
});

describe('FITS', () => {
  test('escapes what is not ASCII, and says so once', async () => {
    const { bytes, warnings } = await tableOf('fits', await json('{"a": "α Cen"} {"a": "1\\t🌟"}'));
    expect(await items('a.fits', bytes)).toEqual([{ a: '\\u03b1 Cen' }, { a: '1\\u0009\\ud83c\\udf1f' }]);
    expect(warnings).toEqual([expect.stringMatching(/"a" has characters that FITS lacks/)]);
  });

  test('changes only the names that it must, and says so', async () => {
    const names = ['b', 'B', 'B_2', '@id', 'δ', 'a/b', 'x'.repeat(70), 'x'.repeat(71)];
    const row = JSON.stringify(Object.fromEntries(names.map((name) => [name, 1])));
    const { bytes, warnings } = await tableOf('fits', await json(row));
    expect(Object.keys((await items('a.fits', bytes))[0])).toEqual([
      ...['b', 'B_3', 'B_2', '_id', '_', 'a/b'],
      ...['x'.repeat(68), `${'x'.repeat(66)}_2`],
    ]);
    expect(warnings[0]).toContain('"B" is "B_3", "@id" is "_id"');
  });

  test('takes 999 columns, and refuses more without writing anything', async () => {
    const wide = (length: number) =>
      json(JSON.stringify(Object.fromEntries(Array.from({ length }, (_, n) => [`c${n}`, n]))));
    expect((await items('a.fits', (await tableOf('fits', await wide(999))).bytes))[0].c998).toBe(998);
    const writer = writerOf('fits', false);
    const batches = await wide(1000);
    expect(() => batches.map((batch) => writer.write(batch))).toThrow(/more than 999 columns/);
    expect([...writer.close()]).toEqual([]);
  });
});

test.each(TYPED_FORMATS)('%s has the columns that the query names without any result', async (format) => {
  const { bytes } = await tableOf(format, [], 'for $p in stream("s") return <r>{ $p/ra }{ $p/dec }</r>');
  const names =
    format === 'arrow'
      ? Object.keys(arrowColumns(bytes))
      : [...bytes.toString().matchAll(/(?:FIELD name="|TTYPE\d += ')(\w+)/g)].map(([, name]) => name);
  expect(names).toEqual(['ra', 'dec']);
});

describe('live results', () => {
  const batchesIn = async (...texts: string[]) => (await Promise.all(texts.map(json))).flat();

  test('flow at once', async () => {
    const votable = writerOf('votable', true);
    const arrow = writerOf('arrow', true);
    const batches = await json('{"a": 1.5}');
    expect(batches.map((batch) => votable.write(batch)).join('')).toMatch(/<TR><TD>1.5<\/TD><\/TR>\n$/);
    expect(arrowColumns(Buffer.concat(batches.map((batch) => arrow.write(batch)))).a.values).toEqual([1.5]);
  });

  test('leave room for the values that are likely to follow', async () => {
    const batches = await batchesIn(
      '{"en": 1, "id": 4295806720, "note": null}',
      '{"en": 1.5, "id": 170587115523932323, "note": "α", "never": null}',
    );
    expect(await arrowOf(batches, undefined, true)).toEqual({
      en: { type: 'float64', values: [1, 1.5] },
      id: { type: 'int64', values: [4295806720n, 170587115523932323n] },
      note: { type: 'string', values: [null, 'α'] },
    });
  });

  test.each([
    ['{"a": 1}', '{"a": "x"}', /"a" is "x", which doesn't fit the type float64/],
    ['{"a": 1}', '{"a": 170587115523932323}', /is "170587115523932323"/],
    ['{"a": 4295806720}', '{"a": 0.5}', /is "0.5", which doesn't fit the type int64/],
    ['{"a": 4295806720}', '{"a": 9223372036854775808}', /is "9223372036854775808"/],
    ['{"a": true}', '{"a": 1}', /type boolean/],
    ['{"a": 1}', '{"a": [1, 2]}', /is a list/],
    ['{"a": 1}', '{"b": 1}', /"b" has a value, but no column/],
  ])('%s and then %s are an error, after which the table is whole', async (first, late, message) => {
    const writer = writerOf('arrow', true);
    const pieces = (await json(first)).map((batch) => writer.write(batch));
    const batches = await json(late);
    expect(() => batches.map((batch) => writer.write(batch))).toThrow(message);
    expect(arrowColumns(Buffer.concat([...pieces, ...writer.close()])).a.values).toHaveLength(1);
  });

  test.each([
    ['another unit', { unit: 'deg' }, { unit: 'rad' }, '1', '1'],
    ['more precision', { declared: 'float32' }, { declared: 'float64' }, '1', '0.1'],
    ['text after bytes', { declared: 'bytes' }, {}, 'AP8=', '1'],
    ['a wider number', { declared: 'int16' }, { declared: 'int32' }, '1', '32768'],
    ['the blank of a list', { declared: 'int64' }, { declared: 'int64' }, ['1'], ['-9223372036854775808']],
  ])('%s is an error', async (_, first, late, firstValue, lateValue) => {
    const batches = [declaredColumn(first, [firstValue]), declaredColumn(late, [lateValue])];
    await expect(tableOf('votable', batches, undefined, true)).rejects.toThrow(OutputError);
  });
});

test.each<[string, object[], unknown[]]>([
  ['alone', [], [7, null, -3]],
  ['before whole numbers as text', [{ x: 9 }], [7, null, -3, 9]],
  ['before fractions', [{ x: 0.5 }], [7, null, -3, 0.5]],
  ['before words', [{ x: 'a' }], ['7', null, '-3', 'a']],
])('binary numbers with a missing one keep their values in FITS, %s', async (_, more, expected) => {
  const cards = { NAXIS1: 2, NAXIS2: 3, TTYPE1: "'x'", TFORM1: "'I'", TNULL1: 99 };
  const binary = await batchesOf('a.fits', handMadeFits(cards, Buffer.from('00070063fffd'.padEnd(5760, '0'), 'hex')));
  const rows = objectsOf(await readBack('fits', [...binary, ...(await json(JSON.stringify(more)))]));
  expect(rows.map(({ x }) => x)).toEqual(expected);
});
