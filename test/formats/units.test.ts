import { readFileSync } from 'node:fs';
import { declaredSchemaOf, decodeDocument, type ReadOptions } from '#formats';
import type { ColumnSpec } from '#plan';
import { conversionFactor } from '#sky';
import { errorOf, items, objectsOf, read, type Setting } from './support/read.js';
import { columnTable } from './support/table-files.js';

/** The expected values come from astropy, through write-units.py. */
const FACTORS: [string, string, number | null][] = JSON.parse(readFileSync('test/fixtures/tables/units.json', 'utf8'));
const B1950 = '<COOSYS ID="old" system="eq_FK4" equinox="B1950"/>';

function typed(column: Partial<ColumnSpec>, options?: ReadOptions): Setting {
  return { schema: declaredSchemaOf({ columns: [{ name: 'x', type: 'double', ...column }] }, 'columns'), options };
}

/** The label of the one column, as a hub finds it in what it has stored. */
async function storedLabel(content: string, setting: Setting) {
  const { parts, error } = await read('a.vot', content, setting);
  expect(error).toBeUndefined();
  const [document] = parts.flatMap((part) => [...part.documents()]);
  return decodeDocument(document, 'stored').shapes[0].children[0].label;
}

describe('the factor between two units', () => {
  test.each(FACTORS)("from %s to %s is astropy's", (from, to, factor) => {
    if (factor === null) expect(conversionFactor(from, to)).toBeUndefined();
    else expect(conversionFactor(from, to)! / factor).toBeCloseTo(1, 10);
  });

  test.each([
    ['DEGREES', 'deg'],
    ['Angle[deg]', 'deg'],
    ['MEV', 'MeV'],
    ["'mag'", 'mag'],
    ['counts/sec', 'ct s-1'],
    ['log(cm/s2)', '[cm.s-2]'],
    ['beam-1', '1/beam'],
  ])('is 1 for the spellings %s and %s', (from, to) => {
    expect(conversionFactor(from, to)).toBe(1);
  });

  test.each([
    ['[cm/s2]', '[m/s2]'],
    ['mag/arcsec2', 'mag/deg2'],
    ['mev', 'GeV'],
    ['MJY', 'Jy'],
    ['erg/cm2 s', 'W/m2'],
    ['h:m:s', 'deg'],
  ])('is unknown from %s to %s, where it would be wrong or a guess', (from, to) => {
    expect(conversionFactor(from, to)).toBeUndefined();
  });
});

describe('a typed column', () => {
  test.each([
    ['GeV', 'TeV', ['2300', '', '0.7'], [2.3, null, 0.0007]],
    ['rad', 'deg', [String(Math.PI)], [180]],
    ['h', 'deg', ['12.5'], [187.5]],
  ])('converts %s to %s', async (from, unit, cells, values) => {
    const { batches, notes } = await read('a.vot', columnTable(`unit="${from}"`, cells), typed({ unit }));
    expect({ rows: objectsOf(batches), notes }).toEqual({ rows: values.map((x) => ({ x })), notes: [] });
  });

  test("converts the members of a list, also those of another stream's packets", async () => {
    const table = columnTable('unit="mJy" arraysize="*"', ['1500 250']);
    expect(await items('a.vot', table, typed({ unit: 'Jy', list: true }))).toEqual([{ x: [1.5, 0.25] }]);
    const { batches } = await read('a.vot', table, typed({ unit: 'mJy', list: true }));
    const packet = batches.find(({ length }) => length > 0)!.packet(0)!.bytes;
    expect(await items('a.avro', packet, typed({ unit: 'Jy', list: true }))).toEqual([{ x: [1.5, 0.25] }]);
  });

  test.each<[string, Partial<ColumnSpec>]>([
    ['"x" has the unit GeV, but its column has the unit deg, and no factor is known', { unit: 'deg' }],
    ['only real and double columns are converted', { unit: 'TeV', type: 'integer' }],
  ])('refuses another unit, unless it is to be ignored: %s', async (message, column) => {
    const table = columnTable('unit="GeV"', ['2300']);
    expect(await errorOf('a.vot', table, typed(column))).toContain(message);
    expect(await items('a.vot', table, typed(column, { units: 'ignore' }))).toEqual([{ x: 2300 }]);
  });

  test("without a unit or frame keeps its input's", async () => {
    const label = await storedLabel(columnTable('unit="rad" ref="old"', ['1'], B1950), typed({}));
    expect(label).toMatchObject({ unit: 'rad', frame: 'FK4 B1950' });
  });

  test('refuses another frame than its UCD says', async () => {
    const table = columnTable('ref="old"', ['1'], B1950);
    expect(await errorOf('a.vot', table, typed({ ucd: 'pos.galactic.lon' }))).toContain(
      `"x" has the frame FK4 B1950, but its column's UCD or name says galactic`,
    );
  });
});

test.each<[ReadOptions, object]>([
  [{}, { unit: 'rad', frame: 'FK4 B1950' }],
  [{ units: 'ignore' }, { frame: 'FK4 B1950' }],
  [{ frames: 'ignore' }, { unit: 'rad' }],
])('with the options %j, stored items declare %j', async (options, declared) => {
  const { unit, frame } = await storedLabel(columnTable('unit="rad" ref="old"', ['1'], B1950), { options });
  expect({ unit, frame }).toEqual(declared);
});
