import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import Papa from 'papaparse';
import { array, container, record } from '../formats/support/avro-files.js';
import { batchesOf } from '../formats/support/read.js';
import { declaredColumn, tableOf, TYPED_FORMATS } from '../formats/support/tables.js';
import { scratchFolder } from '../support/command.js';

/* Opens results with astropy, pyarrow and STILTS. PYTHON names a Python that has the first two. */

const MIXED = `
{"id": 170587115523932323, "code": "007", "x": 1, "ok": true, "name": "α <Cen> 🌟", "counts": [1, null], "pair": [1, null], "c": {"ra": 1.5}, "@n": 1}
{"id": 170587115523932324, "code": null, "x": -Infinity, "ok": null, "name": "a\\u0001", "counts": [], "pair": [3, 4], "c": {"ra": null}, "@n": 2}
{"id": null, "code": "8", "x": null, "ok": false, "name": "b", "counts": [5], "pair": [5, 6], "c": {"ra": 2}, "@n": 3}`;
const IDS = ['170587115523932323', '170587115523932324', null];
const DECIMALS = ['1234567890123456789.0123456789', '-0.0000000001'];
const LONG_UCD = 'stat.error;phot.flux.density;em.gamma.hard;stat.max;meta.modelled;arith.diff';
const INTEGERS = {
  int8: ['-128', '127'],
  uint8: ['0', '255'],
  int16: ['-32768', '32767'],
  uint16: ['0', '65535'],
  int32: ['-2147483648', '2147483647'],
  uint32: ['0', '4294967295'],
  int64: ['-9223372036854775808', '1'],
  uint64: ['0', '18446744073709551615'],
};

const folder = scratchFolder();
const found: Record<string, Record<string, { type: string; values: unknown[] }>> = {};

async function output(command: string, ...args: string[]) {
  const { stdout, stderr } = await promisify(execFile)(command, args, {
    cwd: folder,
    env: { ...process.env, LC_ALL: 'C.UTF-8' },
  });
  expect(stderr).toBe('');
  return stdout;
}

const valuesIn = (file: string) =>
  Object.fromEntries(Object.entries(found[file]).map(([name, { values }]) => [name, values ?? found[file]]));

beforeAll(async () => {
  const mixed = await batchesOf('a.json', MIXED);
  const inputs = {
    mixed,
    none: [],
    decimal: [declaredColumn({ declared: 'decimal(30,10)' }, DECIMALS)],
    lists: await batchesOf(
      'a.avro',
      container(record('row', { none: array('float'), one: array('int') }), [{ none: [], one: [7] }]),
    ),
    bytes: [declaredColumn({ declared: 'bytes' }, ['AP8='])],
    declared: [declaredColumn({ declared: 'float32', unit: 'mas', ucd: LONG_UCD }, ['1.5', ''])],
    ...Object.fromEntries(
      Object.entries(INTEGERS).flatMap(([declared, ends]) => [
        [declared, [declaredColumn({ declared }, ends)]],
        [`${declared}-missing`, [declaredColumn({ declared }, [...ends, ''])]],
      ]),
    ),
  };
  const files: string[] = [];
  const save = (file: string, { bytes }) => writeFileSync(join(folder, (files[files.length] = file)), bytes);
  for (const format of TYPED_FORMATS) {
    for (const [name, batches] of Object.entries(inputs)) save(`${name}.${format}`, await tableOf(format, batches));
    const singles = mixed.flatMap((batch) => Array.from(batch.bases, (_, row) => batch.slice(row, row + 1)));
    save(`live.${format}`, await tableOf(format, singles, undefined, true));
  }
  const tables = JSON.parse(await output(process.env.PYTHON ?? 'python3', join(__dirname, 'open.py'), ...files));
  files.forEach((file, i) => (found[file] = tables[i]));
});

describe.each(['mixed', 'live'])('the %s results', (name) => {
  const pair = [
    [1, null],
    [3, 4],
    [5, 6],
  ];
  const common = { id: IDS, x: [1, '-inf', null], counts: [[1, null], [], [5]], pair, 'c/ra': [1.5, null, 2] };

  test('as VOTable in astropy, which masks no text', () => {
    expect(valuesIn(`${name}.votable`)).toEqual({
      ...common,
      code: ['007', '', '8'],
      ok: [true, null, false],
      name: ['α <Cen> 🌟', 'a\\u0001', 'b'],
      '@n': [1, 2, 3],
    });
  });

  test('as FITS in astropy', () => {
    expect(valuesIn(`${name}.fits`)).toEqual({
      ...common,
      code: ['007', null, '8'],
      ok: [1, null, 0],
      name: ['\\u03b1 <Cen> \\ud83c\\udf1f', 'a\\u0001', 'b'],
      _n: [1, 2, 3],
    });
  });

  test('as Arrow in pyarrow', () => {
    expect(valuesIn(`${name}.arrow`)).toEqual({
      ...common,
      code: ['007', null, '8'],
      ok: [true, null, false],
      name: ['α <Cen> 🌟', 'a\u0001', 'b'],
      '@n': [1, 2, 3],
    });
  });
});

describe.each(TYPED_FORMATS)('%s in Python', (format) => {
  test('has the declared type, the unit and the UCD', () => {
    expect(found[`declared.${format}`]).toEqual({
      x: { type: format === 'arrow' ? 'float' : 'float32', unit: 'mas', ucd: LONG_UCD, values: [1.5, null] },
    });
  });

  test.each(Object.entries(INTEGERS))('has the extremes of %s, with and without a missing value', (type, ends) => {
    const texts = (file: string) => valuesIn(`${file}.${format}`).x.map((value) => String(value ?? ''));
    expect([texts(type), texts(`${type}-missing`)]).toEqual([ends, [...ends, '']]);
  });

  test('has bytes, in base64 unless it has a type for them', () => {
    expect(valuesIn(`bytes.${format}`).x).toEqual([format === 'arrow' ? [0, 255] : 'AP8=']);
  });

  test('has all digits of a long decimal', () => {
    expect(valuesIn(`decimal.${format}`).x).toEqual(DECIMALS);
  });

  test('has lists where no row has more than one member', () => {
    expect(valuesIn(`lists.${format}`)).toEqual({ none: [[]], one: [[7]] });
  });

  test('opens without any result', () => {
    expect(valuesIn(`none.${format}`)).toEqual({ value: [] });
  });
});

describe('STILTS', () => {
  const rowsOf = async (...args: string[]) =>
    Papa.parse((await output('stilts', 'tpipe', ...args, 'ofmt=csv')).trim(), { header: true }).data;

  test.each(['mixed', 'live', 'declared', 'lists', 'none'])('finds no fault in the %s VOTable', async (name) => {
    expect(await output('stilts', 'votlint', `${name}.votable`)).toBe('');
  });

  test.each([
    ['votable', ['true', '', 'false'], 'α <Cen> 🌟'],
    ['fits', ['1', '', '0'], '\\u03b1 <Cen> \\ud83c\\udf1f'],
  ])('reads the values of %s', async (format, ok, name) => {
    expect(await rowsOf(`in=mixed.${format}`)).toMatchObject([
      { id: IDS[0], code: '007', x: '1.0', ok: ok[0], name, 'c/ra': '1.5' },
      { id: IDS[1], code: '', x: '-Infinity', ok: ok[1], counts: '', pair: '(3, 4)', 'c/ra': '' },
      { id: '', code: '8', x: '', ok: ok[2], counts: expect.stringMatching(/^\(5(\.0)?\)$/) },
    ]);
  });

  test.each(['votable', 'fits'])('reads the type, the unit and the UCD of %s', async (format) => {
    expect(await rowsOf(`in=declared.${format}`, 'cmd=meta Name Class Units UCD')).toEqual([
      { Name: 'x', Class: 'Float', Units: 'mas', UCD: LONG_UCD },
    ]);
  });
});
