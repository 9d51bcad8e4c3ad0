import { gzipSync } from 'node:zlib';
import { contentTypeOf, optionsOfContentType, optionsOfParameters, readInput, toReadOptions } from '#formats';
import { fitsFixture } from './support/fits-files.js';
import { errorOf, items, objectsOf, read } from './support/read.js';

const SAMPLES: [string, string | Buffer][] = [
  ['a.xml', '<r><p><energy>1.5</energy></p><p><energy>2.5</energy></p></r>'],
  ['a.json', '[{"energy": 1.5}, {"energy": 2.5}]'],
  ['a.jsonl', '{"energy": 1.5}\n{"energy": 2.5}\n'],
  ['a.csv', 'energy\n1.5\n2.5\n'],
  ['a.fits', fitsFixture('extensions.fits')],
];
const ENERGIES = [{ energy: 1.5 }, { energy: 2.5 }];

describe('recognizing a format', () => {
  test.each(SAMPLES)('%s is known by its extension or its first bytes, gzipped or not', async (name, content) => {
    expect(await items(name, content)).toEqual(ENERGIES);
    expect(await items('-', content, { sizes: [3] })).toEqual(ENERGIES);
    expect(await items(`${name.toUpperCase()}.GZ`, gzipSync(content))).toEqual(ENERGIES);
    expect(await items('-', gzipSync(content), { sizes: [1] })).toEqual(ENERGIES);
  });

  test.each(SAMPLES.slice(0, 4))('%s may start with a byte order mark and blank lines', async (_, content) => {
    expect(await items('-', `\ufeff${'\r\n'.repeat(20)}${content}`, { sizes: [1] })).toEqual(ENERGIES);
  });

  test('the option goes before the extension, and that before the first bytes', async () => {
    expect(await items('a.csv', '[Fe/H]\n1')).toEqual([{ '[Fe/H]': 1 }]);
    expect(await items('a.json', '[Fe/H]\n1', { options: { format: 'csv' } })).toEqual([{ '[Fe/H]': 1 }]);
  });

  test.each([
    ['Parquet', 'PAR1\x15\x04'],
    ['HDF5', '\x89HDF\r\n\x1a\n'],
    ['an Arrow file', 'ARROW1\0\0\xff'],
    ['an Arrow stream', '\xff\xff\xff\xff\x78\0\0\0'],
    ['a zip archive or a spreadsheet', 'PK\x03\x04'],
    ['an Excel workbook or another Office file', '\xd0\xcf\x11\xe0\xa1\xb1'],
    ['a web page', '<!DOCTYPE html>\n<title>Not found</title>\n'],
  ])('%s is refused by name', async (name, content) => {
    expect(await errorOf('a.csv', Buffer.from(content, 'latin1'))).toContain(
      `this is ${name}, which StarGlobe doesn't read`,
    );
  });

  test.each(['Obj', 'PK', 'PAR1'])('a TSV may start with the column %s', async (name) => {
    expect(await items('a.tsv', `${name}\tra\nVela\t128`)).toEqual([{ [name]: 'Vela', ra: 128 }]);
  });
});

describe('faults in the bytes', () => {
  const zipped = gzipSync('a,b\n1,2\n');

  test.each([
    ['cut off', zipped.subarray(0, -10)],
    ['damaged', Buffer.concat([zipped.subarray(0, -8), Buffer.alloc(8)])],
  ])('gzip data that is %s', async (_, content) => {
    expect(await errorOf('a.csv.gz', content)).toMatch(/^a\.csv\.gz: the gzip data is cut off or damaged/);
  });

  test.each([
    ['a.csv', Buffer.from('name,n\nCafé,1\n', 'latin1'), 'line 2, column 4'],
    ['a.json', Buffer.from('{\r\n"é": 1}', 'latin1'), 'line 2, column 2'],
    ['a.xml', Buffer.from('<r>\r<a>é</a></r>', 'latin1'), 'line 2, column 4'],
    ['a.csv', Buffer.from('\ufeffa,b\n1,2', 'utf16le'), 'line 1, column 1'],
    ['a.csv', Buffer.from('a,b\n1,\ufffd').subarray(0, -1), 'line 2, column 3'],
  ])('%s that is not UTF-8 (%#)', async (name, content, place) => {
    expect(await errorOf(name, content)).toBe(
      `${name}, ${place}: this is not UTF-8 text. Save the file as UTF-8, or give the option encoding, as in encoding=windows-1252 or encoding=utf-16.`,
    );
  });

  test('UTF-16 without a byte order mark', async () => {
    expect(await errorOf('a.csv', Buffer.from('a,b\n1,2', 'utf16le'))).toContain(
      'line 1, column 2: this is a NUL byte, not UTF-8 text.',
    );
  });

  test('the items before a fault are delivered', async () => {
    const { batches, error } = await read('a.ndjson', '{"a":1}\n{"a":2}\n{"a":x}');
    expect(objectsOf(batches)).toEqual([{ a: 1 }, { a: 2 }]);
    expect(error).toContain('a.ndjson, line 3');
  });
});

test.each([
  ['NDJSON', ['{"a":1}\n', '{"a":2}\n'], [1, 2]],
  ['XML', ['<r>\n', '<a>1</a>', '<a>2</a>', '</r>'], [0, 1, 2, 2]],
  ['CSV', ['a,b\n', '1,2\n'.repeat(18), '1,2\n', '1,2\n'], [0, 0, 19, 20]],
])('%s on a pipe flows before the input ends', async (_, lines, expected) => {
  let count = 0;
  const counts: number[] = [];
  async function* chunks() {
    for (const line of lines) {
      yield Buffer.from(line);
      counts.push(count);
    }
  }
  for await (const { batch } of readInput({ source: '-', chunks: chunks() })) count += batch.length;
  expect(counts).toEqual(expected);
});

describe('options', () => {
  test.each([
    ['application/xml', { format: 'xml' }],
    ['text/xml; charset=utf-8', { format: 'xml' }],
    ['application/voevent+xml', { format: 'xml' }],
    ['application/json', { format: 'json' }],
    ['application/x-ndjson', { format: 'ndjson' }],
    ['text/csv; delimiter=pipe', { format: 'csv', delimiter: 'pipe' }],
    ['text/tab-separated-values', { format: 'csv', delimiter: 'tab' }],
    ['application/fits; extension=GTI', { format: 'fits', extension: 'GTI' }],
    ['image/png', undefined],
    ['csv', undefined],
  ])('the Content-Type %s', (contentType, options) => {
    expect(optionsOfContentType(contentType, 'request')).toEqual(options);
  });

  test('options need no format', () => {
    expect(optionsOfParameters(contentTypeOf({ delimiter: 'pipe' }), 'request')).toEqual({ delimiter: 'pipe' });
  });

  test('options survive as a Content-Type', () => {
    const options = { format: 'csv', delimiter: 'space', decimal: 'comma', 'header-line': '3' } as const;
    expect(optionsOfContentType(contentTypeOf(options), 'request')).toEqual(options);
  });

  test.each([
    ['delimeter', 'pipe', 'a.csv: there is no option "delimeter". Did you mean "delimiter"?'],
    ['decimal', 'dot', `a.csv: decimal can't be "dot". Use one of: point, comma.`],
    ['header-line', '0', `a.csv: header-line can't be "0".`],
  ])('%s=%s is refused', (name, value, message) => {
    expect(() => toReadOptions([[name, value]], 'a.csv')).toThrow(message);
  });
});
