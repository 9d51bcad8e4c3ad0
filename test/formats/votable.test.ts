import { MEGABYTE } from '#formats';
import { errorOf, items, objectsOf, read } from './support/read.js';
import {
  columnsOf,
  COMMON_COLUMNS,
  IDS,
  stream,
  tabledata,
  tableFixture,
  votable,
  VOTABLE_FIXTURES,
} from './support/table-files.js';

// The expected values of the fixtures are the inputs of test/fixtures/tables/write.py.

const INT = '<FIELD name="a" datatype="int"/>';

/** A table of the one column "a". */
function table(datatype: string, data: string, blank?: string): string {
  const [type, arraysize] = datatype.split(' ');
  const values = blank === undefined ? '' : `<VALUES null="${blank}"/>`;
  return votable(
    `<TABLE><FIELD name="a" datatype="${type}"${arraysize ? ` arraysize="${arraysize}"` : ''}>${values}</FIELD>${data}</TABLE>`,
  );
}

const bits = (digits: string) => [...digits].map((digit) => digit === '1');
const complex = (...pairs: number[][]) => pairs.map(([re, im]) => ({ re, im }));

const OWN_COLUMNS = {
  astropy: {
    complex: complex([0.1, -2], [0, 0], [0, 1]),
    wider: [complex([0.1, 0.2], [0, 1]), complex([0, 0], [1, 0]), complex([2, 0], [3, 0])],
    bits: ['1000000110', '0000000001', '0000000000'].map(bits),
    bit: [true, false, true],
  },
  stilts: {
    pairs: [
      [1, 2, 3, 4],
      [5, 6],
      [5, 6],
    ],
    names: Array(3).fill(['ab', 'cde']),
  },
};

describe.each(VOTABLE_FIXTURES)('%s', (name) => {
  test('has the values that were written', async () => {
    const own = OWN_COLUMNS[name.startsWith('astropy') ? 'astropy' : 'stilts'];
    expect(await columnsOf(name, tableFixture(name))).toEqual({ ...COMMON_COLUMNS, ...own });
  });

  test('declares types, units and UCDs', async () => {
    const columns = (await read(name, tableFixture(name))).parts[0].schema?.[0].children ?? [];
    expect(columns[5]).toMatchObject({ name: 'float', declared: 'float32', unit: 'mag', ucd: 'phot.mag;em.opt' });
    expect(columns.slice(0, 2).map(({ declared }) => declared)).toEqual(['int64', 'boolean']);
  });
});

test.each<[string, string[], unknown[], string?]>([
  ['short', ['0x1F', '0xFFFF', '+007', ' -1 ', '', 'NaN', '-'], [31, -1, 7, -1, null, null, null]],
  ['long', ['-9223372036854775808', '0x7fffffffffffffff'], ['-9223372036854775808', '9223372036854775807']],
  ['long', IDS, [IDS[0], null], IDS[1]],
  ['int', ['-999', '-0999', '999'], [null, null, 999], '-999'],
  ['unsignedByte', ['-1', '1'], [null, 1], '-1'],
  ['float', ['-99.9', '-9.99e1', '.5', '+Inf'], [null, null, 0.5, 'INF'], '-99.9'],
  ['double', ['+045.50', '1E3', 'nan', '−2'], [45.5, 1000, null, -2]],
  ['boolean', ['T', 'false', '1', 'tRUE', '?', ' '], [true, false, true, true, null, null]],
  ['boolean 3', ['T ? 0'], [[true, null, false]]],
  ['bit *', ['1 0 1', '01'], [bits('101'), bits('01')]],
  [
    'char *',
    ['N/A', ' a  ', 'NaN', '<![CDATA[<b>]]>&#233;<!-- c -->d', ' '],
    [null, ' a', 'NaN', '<b>éd', null],
    'N/A',
  ],
  ['char *', ['&amp;lt;&gt;&quot;&apos;', 'a]\r\nb'], ['&lt;>"\'', 'a]\nb']],
  ['char', ['longer'], ['longer']],
  ['char 2x3', ['a bc'], [['a', 'bc', null]]],
  ['int 1', ['1'], [1]],
  ['int 3*', ['1', '1,2, 3', '\n4\t-1 '], [[1], [1, 2, 3], [4, null]], '-1'],
  ['doubleComplex', [''], [{ re: null, im: null }]],
])('TDs of %s: %j', async (datatype, cells, expected, blank = undefined) => {
  const content = table(datatype, tabledata(...cells.map((cell) => [cell])), blank);
  expect(await columnsOf('a.vot', content)).toEqual({ a: expected });
});

test.each<[string, string, unknown[], string?]>([
  ['bit', stream('80 00'), [true, false]],
  ['bit *', stream('00000009 a080 00000001 80'), [bits('101000001'), [true]]],
  ['boolean', stream('74 30 3f 00'), [true, false, null, null]],
  ['float', stream('c2c7cccd 3fc00000'), [null, 1.5], '-99.9'],
  ['char 4', stream('61006262 c3a92020'), ['a', 'é']],
  ['unicodeChar *', stream('00000003 d83d dd2d 0020'), ['🔭']],
  ['floatComplex *', stream('00000001 3f800000 40000000'), [complex([1, 2])]],
  ['short 2', stream('80 00010002 00 00030004', 'BINARY2'), [[], [3, 4]]],
  ['char *', stream('80 00000001 78 00 00000001 79', 'BINARY2'), [null, 'y']],
])('a stream of %s', async (datatype, data, expected, blank = undefined) => {
  expect(await columnsOf('a.vot', table(datatype, data, blank))).toEqual({ a: expected });
});

const ROWS = tabledata(['1'], ['2']);
const PLAIN = votable(`<TABLE>${INT}${ROWS}</TABLE>`);
const withStream = (text: string) =>
  table('int', `<DATA><BINARY><STREAM encoding="base64">${text}</STREAM></BINARY></DATA>`);

test.each([
  ['a prefix', PLAIN.replace(/<(\/?)/g, '<$1v:').replace('>', ' xmlns:v="http://www.ivoa.net/xml/VOTable/v1.3">')],
  ['a long comment first', `<?xml version="1.0"?><!-- ${'<a> '.repeat(500)} -->${PLAIN}`],
  ['an external DTD', `<!DOCTYPE VOTABLE SYSTEM "VOTable.dtd">${PLAIN}`],
  ['an internal DTD', `<!DOCTYPE VOTABLE [<!ELEMENT VOTABLE (RESOURCE)*>]>${PLAIN}`],
  ['an ID for a name', PLAIN.replace('name=', 'ID=')],
  ['attributes and comments among the rows', PLAIN.replace('<TR>', '<!-- <TR> --><TR ID="a>b" >')],
  ['the fields of another table', votable(`<TABLE ID="t">${INT}</TABLE><TABLE ref="t">${ROWS}</TABLE>`)],
  [
    'groups and parameters',
    PLAIN.replace('<DATA>', '<GROUP><FIELDref ref="a"/></GROUP><PARAM><VALUES null="1"/></PARAM><DATA>'),
  ],
  ['a good status', PLAIN.replace('</DATA>', '<INFO name="QUERY_STATUS" value="OK">done</INFO></DATA>')],
  ['padding inside its stream', withStream('AAAAAQ==\r\nAAAAAg==')],
  ['references and no padding in its stream', withStream('AAAAA&#13;\nQAAAAI')],
  ['CDATA in its stream', withStream('AAA<![CDATA[AAQAA]]><!-- > -->AAI=')],
])('a VOTable named .xml with %s', async (_, content) => {
  for (const sizes of [undefined, [1]]) {
    const { batches, notes, error } = await read('a.xml', content, { sizes });
    expect({ items: objectsOf(batches), notes, error }).toEqual({ items: [{ a: 1 }, { a: 2 }], notes: [] });
  }
});

test('VALUES may refer to others', async () => {
  const fields = ['ID="v" null="1"', 'ref="v"'].map((values) => `<FIELD datatype="int"><VALUES ${values}/></FIELD>`);
  const content = votable(`<TABLE>${fields.join('')}${tabledata(['2', '1'])}</TABLE>`);
  expect(await items('a.vot', content)).toEqual([{ column1: 2, column2: null }]);
});

describe('several tables', () => {
  const content = votable(
    `<TABLE name="empty">${INT}</TABLE><TABLE name="stars">${INT}${tabledata(['1'])}</TABLE>
     <TABLE name="far"><DATA><FITS><STREAM href="rows.fits"/></FITS></DATA></TABLE>
     <RESOURCE><TABLE name="galaxies" ID="g">${INT.replace('"a"', '"b"')}${stream('00000002')}</TABLE></RESOURCE>`,
  );

  test('the first with data is read, with a warning', async () => {
    const { batches, notes } = await read('a.vot', content);
    expect(objectsOf(batches)).toEqual([{ a: 1 }]);
    expect(notes).toEqual([expect.stringContaining('a.vot: only the first table was read, not "far", "galaxies".')]);
  });

  test.each([
    ['Galaxies', [{ b: 2 }]],
    ['g', [{ b: 2 }]],
    ['4', [{ b: 2 }]],
    ['empty', []],
  ])('%s is chosen', async (extension, rows) => {
    const { batches, notes, error } = await read('a.vot', content, { options: { extension } });
    expect({ rows: objectsOf(batches), notes, error }).toEqual({ rows, notes: [] });
  });

  test.each([
    ['its own fields', `<TABLE>${INT}`],
    ["the first one's fields", '<TABLE ref="first">'],
  ])('one that goes on in another with %s must be chosen', async (_, opening) => {
    const both = votable(`<TABLE ID="first">${INT}${tabledata(['1'])}</TABLE>${opening}${tabledata(['2'])}</TABLE>`);
    expect(await errorOf('a.vot', both)).toContain('the tables 1 and 2 have the same columns');
    expect(await items('a.vot', both, { options: { extension: '2' } })).toEqual([{ a: 2 }]);
  });

  test.each([
    ['star', 'a.vot: the file has no table "star". Did you mean "stars"?'],
    ['far', 'the rows are serialized as FITS'],
  ])('%s is refused', async (extension, message) => {
    expect(await errorOf('a.vot', content, { options: { extension } })).toContain(message);
  });
});

const withInfo = (info: string) => PLAIN.replace('</TABLE>', `</TABLE>${info}`);

test.each([
  ['line 3: the service left out rows past its limit', withInfo('<INFO name="QUERY_STATUS" value="OVERFLOW"/>')],
  ['a.vot: the table says nrows="1", but has 2.', PLAIN.replace('<TABLE>', '<TABLE nrows="1">')],
])('a warning: %s', async (message, content) => {
  expect(await read('a.vot', content)).toMatchObject({ notes: [expect.stringContaining(message)], error: undefined });
});

test.each([
  ['a.vot: the service reports an error: slow.', withInfo('<INFO name="Error" value="slow"/>')],
  ['a.vot: the table says nrows="3", but has 2.', PLAIN.replace('<TABLE>', '<TABLE nrows="3">')],
])('a table that may lack rows is read only on request: %s', async (message, content) => {
  expect(await errorOf('a.vot', content)).toBe(
    `${message} Rows may be missing. To read those that are there, give the option incomplete=accept.`,
  );
  expect(await items('a.vot', content, { options: { incomplete: 'accept' } })).toHaveLength(2);
});

test.each([
  ['(QUERY_STATUS is ERROR): Timed out', withInfo('<INFO name="QUERY_STATUS" value="ERROR">Timed\n out</INFO>')],
  ['a.vot: the service reports an error: bad radius', votable('<INFO name="Error" value="bad radius"/>')],
  ['a.vot: the file has no table.', votable('')],
  ['this is no VOTable: its root is <html>.', '<html/>'],
  ['line 3, column 10: the input ends before </TD>, after 1 whole rows.', PLAIN.slice(0, PLAIN.indexOf('2') + 1)],
  ['the input ends before </STREAM>, after 1 whole rows.', withStream('AAAAAQAA').replace(/<\/STREAM.*/, '')],
  ['a.vot, row 2: the stream ends inside this row.', table('int', stream('00000001 00'))],
  ['line 2, column 3: the stream has a character that is no base64.', withStream('AAAA\nAA*A')],
  ['row 1: the column "a" takes this row past the limit of 64 MB.', table('char *', stream('ffffffff'))],
  ['row 1: this row has more than 1000000 values.', table('bit *', stream('00100000'))],
  ['row 1: the column "a" has the byte 65, which is no boolean.', table('boolean', stream('41'))],
  ['row 1: the column "a" has text that is neither ASCII nor UTF-8.', table('char', stream('e9'))],
  ['row 1: the table has data, but no columns.', votable(`<TABLE>${stream('00')}</TABLE>`)],
  ['line 3, column 1: this row has 2 cells, but the table has 1 field.', table('int', tabledata(['1'], ['1', '2']))],
  ['line 2, column 1: this row has 0 cells', table('int', '<DATA><TABLEDATA>\n<TR/></TABLEDATA></DATA>')],
  ['line 2, column 1: the column "a" has "1.5", which is no int32.', table('int', tabledata(['1.5']))],
  ['the column "a" has "32768", which is no int16.', table('short', tabledata(['32768']))],
  ['the column "a" has "1,5", which is no float64.', table('double', tabledata(['1,5']))],
  ['the column "a" has 2 values, but needs 3.', table('int 3', tabledata(['1 2']))],
  ['the column "a" has 3 values, but needs a multiple of 2.', table('floatComplex *', tabledata(['1 2 3']))],
  ['the field "a" has the unknown datatype "integer".', table('integer', ROWS)],
  ['the field "a" has the arraysize "*x2".', table('int *x2', ROWS)],
  ['the table takes its fields from "t", but no earlier table has that ID.', votable(`<TABLE ref="t">${ROWS}</TABLE>`)],
  [
    'at "rows.bin", and StarGlobe fetches nothing.',
    table('int', '<DATA><BINARY><STREAM href="rows.bin"/></BINARY></DATA>'),
  ],
  ['this STREAM has the encoding "gzip"', withStream('').replace('base64', 'gzip')],
  [
    'astropy writes arrays like those of "a"',
    `<!-- Produced with astropy.io.votable -->${table('int 2x*', stream(''))}`,
  ],
  ["a TD can't contain <b>.", table('char *', tabledata(['<b>x</b>']))],
  ["a TABLE can't contain <TABLEDATA>.", PLAIN.replace(/<\/?DATA>/g, '')],
  ['the text "x" is outside any cell.', PLAIN.replace('<TD>', 'x<TD>')],
  ['line 2, column 11: the XML is malformed: this "&" starts no entity.', table('char *', tabledata(['A & A']))],
  ['expected </TR>, but found </TABLEDATA>.', PLAIN.replace('</TR></', '</')],
  ['the XML is malformed', PLAIN + PLAIN],
  ['the elements nest more than 200 levels deep.', votable('<RESOURCE>'.repeat(200))],
])('%s', async (message, content) => {
  expect(await errorOf('a.vot', content)).toContain(message);
});

test('a stream gives its rows as they come, in documents that stay small', async () => {
  const content = table('char 1000', stream('78'.repeat(2_000_000)));
  const { parts, batches } = await read('a.vot', content, { sizes: [MEGABYTE] });
  expect(batches.map(({ length }) => length)).toEqual([786, 786, 428, 0]);
  expect(batches[1].locate(0)).toBe('a.vot, row 787');
  const sizes = parts.flatMap((part) => [...part.documents()].map(({ bytes }) => bytes.length));
  expect(Math.max(...sizes)).toBeLessThan(0.7 * MEGABYTE);
});
