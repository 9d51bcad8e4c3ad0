import { contentTypeOf, decodeDocument, optionsOfContentType, toReadOptions, type Sentinel } from '#formats';
import { brief, plan, runBatches } from '../engine/run-query.js';
import { container, record } from './support/avro-files.js';
import { fitsFixture } from './support/fits-files.js';
import { batchesOf, items, objectsOf, read } from './support/read.js';

const avroOf = (type: unknown, values: unknown[]) =>
  container(
    record('a', { mag: type }),
    values.map((mag) => ({ mag })),
  );
const magsOf = async (name: string, content: string | Buffer, ...missing: Sentinel[]) =>
  (await items(name, content, { options: { missing } })).map(({ mag }) => mag);

test.each([
  ['a.csv', 'mag,n\n17,1\nnull,1\nNaN,1\n-999.0,1\n--,1\n-99.9,1\n20,1\n'],
  ['a.csv', 'mag;n\n17,0;1\n;1\nNaN;1\n-999,00;1\n -- ;1\n−99,9;1\n20;1\n'],
  ['a.json', '{"mag":17} {"mag":null} {"mag":NaN} {"mag":-9.99e2} {"mag":"--"} {"mag":"-99.9"} {"mag":20}'],
  ['a.xml', `<r>${[17, '', 'NaN', ' -999 ', '--', -99.9, 20].map((mag) => `<a><mag>${mag}</mag></a>`).join('')}</r>`],
  [
    'a.vot',
    `<VOTABLE><RESOURCE><TABLE><FIELD name="mag" datatype="float"/><DATA><TABLEDATA>
      ${[17, '', 'NaN', -999, '-999.0', -99.9, 20].map((mag) => `<TR><TD>${mag}</TD></TR>`).join('')}
    </TABLEDATA></DATA></TABLE></RESOURCE></VOTABLE>`,
  ],
  [
    'a.ecsv',
    '# %ECSV 1.0\n# ---\n# datatype:\n# - {name: mag, datatype: float32}\nmag\n17\n""\nnan\n-999\n-999.0\n-99.9\n20\n',
  ],
  ['a.avro', avroOf(['null', 'float', 'string'], [17, null, NaN, -999, '--', -99.9, 20])],
])(
  'in %s, null, NaN and declared values match nothing, are not averaged, and are written as missing',
  async (name, content) => {
    const { parts, batches } = await read(name, content, { options: { missing: [-999, '-99.9', '--'] } });
    const stored = parts.flatMap((part) => [...part.documents()]);
    for (const found of [batches, stored.map((document) => decodeDocument(document, 'stored'))]) {
      const run = (query: string) => runBatches(plan(query), found);
      expect(run('for $a in stream("s") where $a/mag < 18 return <r/>').results).toHaveLength(1);
      expect(run('for $a in stream("s") where $a/mag != 17 return <r/>').results).toHaveLength(1);
      expect(brief(run('for $w in stream("s") |count 7| return <r>{avg($w/mag)}</r>'))).toContain('18.5');
      expect(objectsOf(found).map(({ mag }) => mag)).toEqual([17, null, null, null, null, null, 20]);
    }
    const untouched = stored.map(({ options, bytes }) =>
      decodeDocument({ options: { ...options, missing: [] }, bytes }, 'stored'),
    );
    expect(objectsOf(untouched)).toEqual(objectsOf(await batchesOf(name, content)));
  },
);

test('in FITS, in single values and in arrays', async () => {
  const [first] = await items('a.fits', fitsFixture('types.fits'), { options: { missing: [0.1, 2, 'Vela X'] } });
  expect(first).toMatchObject({ float: null, double: null, name: null, matrix: [1, null, 3, 4, 5, 6], byte: 0 });
});

test('only a 32-bit float is compared at that precision, and a long exactly', async () => {
  expect(await magsOf('a.avro', avroOf('int', [99_999_999, 100_000_000]), 99_999_999)).toEqual([null, 100_000_000]);
  expect(await magsOf('a.avro', avroOf('float', [Infinity]), 1e300)).toEqual(['INF']);
  const longs = 'mag\n9223372036854775807\n9223372036854775806\n';
  expect(await magsOf('a.csv', longs, '9223372036854775807')).toEqual([null, expect.any(Number)]);
});

test('the option takes several values, and survives as a Content-Type', () => {
  const given = Object.entries({ format: 'csv', missing: '-999|n/a' });
  const options = toReadOptions([...given, ['missing', '--']], 'a.csv');
  expect(options).toEqual({ format: 'csv', missing: ['-999', 'n/a', '--'] });
  expect(optionsOfContentType(contentTypeOf(options), 'request')).toEqual(options);
});
