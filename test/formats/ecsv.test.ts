import { errorOf, objectsOf, read } from './support/read.js';
import { columnsOf, COMMON_COLUMNS, ecsv, ECSV_FIXTURES, IDS, tableFixture } from './support/table-files.js';

// The expected values of the fixtures are the inputs of test/fixtures/tables/write.py.

const WITH_MASKS = {
  pair: [
    [IDS[0], null],
    [null, IDS[1]],
    [5, 6],
  ],
  'place.ra': [1, 2, 3],
  'place.dec': [4, 5, 6],
};

test.each(ECSV_FIXTURES)('%s has the values, types, units and UCDs that were written', async (name) => {
  expect(await columnsOf(name, tableFixture(name))).toEqual({
    ...COMMON_COLUMNS,
    ...(name === 'masks.ecsv' && WITH_MASKS),
  });
  const columns = (await read(name, tableFixture(name))).parts[0].schema?.[0].children ?? [];
  expect(columns[5]).toMatchObject({ name: 'float', unit: 'mag', ucd: 'phot.mag;em.opt' });
  expect(
    columns
      .slice(0, 11)
      .map(({ declared }) => declared)
      .join(' '),
  ).toBe('int64 boolean uint8 int16 int32 float32 float64 string string int16 float32');
});

test.each([
  ['uint64', '18446744073709551615\n""\nnull', ['18446744073709551615', null, null]],
  ['string', 'null\n"two\n# lines"\na\tb\n" c "', ['null', 'two\n# lines', 'a\tb', ' c ']],
  ['datetime64', '2020-01-01', ['2020-01-01']],
  ['string, subtype: json', '"{""a"":1}"', ['{"a":1}']],
  ['string, subtype: "string[null]"', '"[""a, [b]"",""\\"""",null]"', [['a, [b]', '"', null]]],
  ['string, subtype: "float64[2,null]"', '"[[NaN], [-Infinity]]"\n""', [[null, '-INF'], []]],
])('cells of %s', async (type, body, expected) => {
  expect(await columnsOf('a.ecsv', ecsv([`name: a, datatype: ${type}`], `a\n${body}`))).toEqual({ a: expected });
});

const COLUMNS = ['name: 1, datatype: int8', 'name: no, datatype: string'];
const PLAIN = ecsv(COLUMNS, '1 no\n1 x\n2 y\n');

test.each([
  ['version 0.9', PLAIN.replace('1.0', '0.9')],
  ['a byte order mark and CR LF', `\ufeff${PLAIN.replaceAll('\n', '\r\n')}`],
  [
    'comments and blank lines',
    PLAIN.replace('# data', '## a remark\n\n#\n# data').replace('2 y', '  \n# not a row\n2   y '),
  ],
  ["the Gaia archive's metadata", PLAIN.replace('# data', '# meta:\n#   QUERY: \n#   |\n#    SELECT *\n# data')],
  ['a row that is commented out', `${PLAIN}#3 z`],
  [
    'a list in brackets that goes on at the margin',
    `# %ECSV 0.9\n# ---\n# datatype: [\n#   {${COLUMNS[0]}},\n# {${COLUMNS[1]}},\n# ]\n1 no\n1 x\n2 y\n`,
  ],
  ['a second part', ecsv(COLUMNS, '1 no\n1 x\n') + ecsv(COLUMNS, '1 no\n2 y')],
])('a table named .csv with %s', async (_, content) => {
  const { batches, notes, error } = await read('a.csv', content);
  expect({ items: objectsOf(batches), notes, error }).toEqual({
    items: [
      { 1: 1, no: 'x' },
      { 1: 2, no: 'y' },
    ],
    notes: [],
  });
});

test('a row of empty cells is a row', async () => {
  const content = ecsv(COLUMNS, '# delimiter: ","\n1,no\n,\n');
  expect(await columnsOf('a.ecsv', content)).toEqual({ 1: [null], no: [null] });
});

test('a comment that may be a row is refused, until the option comment says what it is', async () => {
  const content = ecsv(COLUMNS.toReversed(), 'no 1\nx 1\n#z 3\n');
  expect(await errorOf('a.ecsv', content)).toMatch(/line 8, .* looks like a row.* comment=hash/);
  expect((await columnsOf('a.ecsv', content, { options: { comment: 'hash' } })).no).toEqual(['x']);
  expect((await columnsOf('a.ecsv', content, { options: { comment: 'none' } })).no).toEqual(['x', '#z']);
});

test.each([
  ['line 1, column 1: this is no ECSV', 'a,b\n1,2'],
  ['this is ECSV "2.0"', PLAIN.replace('1.0', '2.0')],
  ["line 5: the header's YAML is malformed", PLAIN.replace('no,', '"no" x,')],
  ["the input ends before the line with the columns' names.", ecsv(COLUMNS, '')],
  ['the header lists no columns', ecsv([], 'a\n')],
  ['column 1 of the header lacks its name or its datatype.', ecsv(['name: a'], 'a\n')],
  ['the delimiter is ";"', ecsv(COLUMNS, '# delimiter: ";"\n1;no\n')],
  ['line 6, column 1: the line with the columns\' names lacks "1"', ecsv(COLUMNS, 'no 1\n')],
  ['line 9, column 1: this row has 1 cell, but the header has 2.', `${PLAIN}3`],
  ['line 9, column 1: the column "1" has "128", which is no int8.', `${PLAIN}128 z`],
  ['line 9, column 1: a table with other columns starts here.', PLAIN + PLAIN.replace('int8', 'int8, unit: s')],
  ['no JSON array of the subtype int8[2].', ecsv(['name: a, datatype: string, subtype: "int8[2]"'], 'a\n[1,2,3]')],
  ['no JSON array of the subtype int8[null].', ecsv(['name: a, datatype: string, subtype: "int8[null]"'], 'a\n[1,2')],
  ['the mask of the column "id" has no truth value', String(tableFixture('masks.ecsv')).replace('323 False', '323 x')],
  ['the header is larger than the limit of 4 MB.', ecsv(COLUMNS, `# ${'x'.repeat(1000)}\n`.repeat(4200))],
])('%s', async (message, content) => {
  expect(await errorOf('a.ecsv', content)).toContain(message);
});
