import { decodeDocument } from '#formats';
import { fitsFixture, fitsWithSharedArray, handMadeFits } from './support/fits-files.js';
import { batchesOf, errorOf, items, objectsOf, read, write } from './support/read.js';

// The expected values are the inputs of test/fixtures/fits/write.py.

/** Whole numbers too long for a double come as strings. */
async function rowsOf(name: string): Promise<unknown[]> {
  const lines = write('ndjson', await batchesOf(name, fitsFixture(name))).trim();
  return lines.split('\n').map((line) => JSON.parse(line.replace(/:(-?\d{16,})/g, ':"$1"')));
}

const bits = (digits: string) => [...digits].map((digit) => digit === '1');

test('all column types', async () => {
  expect(await rowsOf('types.fits')).toEqual([
    {
      flag: true,
      bits: bits('1000000110'),
      byte: 0,
      short: -32768,
      int: -(2 ** 31),
      long: '-9223372036854775808',
      float: 0.1,
      double: 0.1,
      complex: { re: 1.5, im: -2 },
      wide: { re: 0.1, im: 0.2 },
      name: 'Vela X',
      names: ['ab', 'cde'],
      matrix: [1, 2, 3, 4, 5, 6],
    },
    {
      flag: false,
      bits: bits('0000000001'),
      byte: 255,
      short: 32767,
      int: 2 ** 31 - 1,
      long: '9007199254740993',
      float: null,
      double: '-INF',
      complex: { re: 0, im: 0 },
      wide: { re: 0, im: 1 },
      name: null,
      names: ['f', '007'],
      matrix: [7, 8, 9, 10, 11, 12],
    },
  ]);
});

test('TNULL, TSCAL and TZERO', async () => {
  expect(await rowsOf('scaled.fits')).toEqual([
    { scaled: 101.5, int8: -128, shifted: 3.25, nullable: null, uint16: 0, uint32: 0, uint64: 1 },
    {
      scaled: null,
      int8: 127,
      shifted: 4.25,
      nullable: 7,
      uint16: 65535,
      uint32: 2 ** 32 - 1,
      uint64: '18446744073709551615',
    },
  ]);
});

test.each(['types.fits', 'scaled.fits'])('the cells of %s give the same as numbers and as text', async (name) => {
  const [{ cells, bases, shapes }] = await batchesOf(name, fitsFixture(name));
  const numeric = shapes[0].children.flatMap(({ leaf }) => (leaf?.type === 'number' ? [leaf.firstCell] : []));
  for (const base of bases) {
    const parsed = numeric.map((cell) => parseFloat(cells.text(base, cell).replace('INF', 'Infinity')));
    expect(numeric.map((cell) => cells.number(base, cell))).toEqual(parsed);
  }
});

test('the schema has the types of the values after scaling', async () => {
  const [{ schema }] = (await read('a.fits', fitsFixture('scaled.fits'))).parts;
  const types = ['float64', 'int8', 'float64', 'int64', 'uint16', 'uint32', 'uint64'];
  expect(schema?.[0].children.map(({ declared }) => declared)).toEqual(types);
});

test.each(['TUCD1', 'TBUCD1'])("%s is a column's UCD, also in documents", async (keyword) => {
  const { parts } = await read(
    'a.fits',
    handMadeFits({ NAXIS1: 1, TFORM1: "'B'", [keyword]: "'meta.id'" }, Buffer.of(1)),
  );
  const [document] = parts[0].documents();
  expect(decodeDocument(document, 'stored').shapes[0].children[0].label.ucd).toBe('meta.id');
});

test('variable-length arrays', async () => {
  expect(await rowsOf('variable.fits')).toEqual([
    { id: 1, counts: [1, 2, 3], spectrum: [0.5], remark: 'bright' },
    { id: 2, counts: [], spectrum: [1.5, null], remark: null },
    { id: 3, counts: [4], spectrum: [], remark: 'x' },
  ]);
});

/** The rows as a hub has them: stored one by one, and read again. */
async function storedRows(file: Buffer) {
  const { parts } = await read('a.fits', file);
  const documents = parts.flatMap((part) => [...part.documents({ itemsMax: 1 })]);
  return documents.map((document) => decodeDocument(document, 'stored'));
}

async function expectRows(file: Buffer, rows: readonly object[]) {
  expect(await items('a.fits', file)).toEqual(rows);
  expect(await items('a.fits', file, { sizes: [7] })).toEqual(rows);
  expect(objectsOf(await storedRows(file))).toEqual(rows);
}

test("astropy's columns NAME.mask mark the missing values of NAME", () =>
  expectRows(fitsFixture('masks.fits'), [
    { mag: 17.5, name: null, ok: true, pair: [1, 2] },
    { mag: null, name: 'b', ok: false, pair: [null, 4] },
    { mag: 18.5, name: 'c', ok: null, pair: [5, 6] },
  ]));

test('a column NAME.mask that is not logical is a column like any other', () => {
  const cards = { NAXIS1: 2, TFIELDS: 2, TTYPE1: "'n'", TFORM1: "'B'", TTYPE2: "'n.mask'", TFORM2: "'B'" };
  return expectRows(handMadeFits(cards, Buffer.from('\x01T')), [{ n: 1, 'n.mask': 84 }]);
});

test('texts go on in CONTINUE cards', async () => {
  const [{ shapes }] = await storedRows(fitsFixture('continued.fits'));
  expect(shapes[0].children[0].label).toMatchObject({
    unit: `erg/s ${"per 'bin' ".repeat(12)}end`,
    ucd: `${'stat.error;'.repeat(8)}phot.flux`,
  });
});

test.each([
  ['6B', '(2,2)', [...Buffer.from('abcd')]],
  ['6A', '(2,2)', ['ab', 'cd']],
  ['6A', '(4)', 'abcd'],
  ['6B', '(,)', [...Buffer.from('abcdef')]],
])('what a cell %s has beyond TDIM %s is padding', (form, dimensions, column1) => {
  const cards = { NAXIS1: 6, TFORM1: `'${form}'`, TDIM1: `'${dimensions}'` };
  return expectRows(handMadeFits(cards, Buffer.from('abcdef')), [{ column1 }]);
});

describe.each([
  ['a binary table', { NAXIS1: 2, TFORM1: "'2A'" }, 'ok\xc5s'],
  ['an ASCII table', { XTENSION: "'TABLE'", NAXIS1: 2, TBCOL1: 1, TFORM1: "'A2'" }, 'ok\xc5s'],
  ['a heap', { NAXIS1: 8, PCOUNT: 4, TFORM1: "'PA'" }, '\0\0\0\x02\0\0\0\0\0\0\0\x02\0\0\0\x02ok\xc5s'],
])('a string of %s that is not UTF-8', (_, cards, data) => {
  const file = handMadeFits({ ...cards, NAXIS2: 2, TTYPE1: "'name'" }, Buffer.from(data, 'latin1'));

  test('is refused with its row', async () => {
    expect(await errorOf('a.fits', file)).toContain(
      'in row 2, "name" is neither ASCII nor UTF-8. Give the option encoding',
    );
  });

  test('is read with the option encoding, also once it is stored', async () => {
    const { parts } = await read('a.fits', file, { options: { encoding: 'latin1' } });
    const stored = parts.flatMap((part) => [...part.documents()]).map((document) => decodeDocument(document, 'stored'));
    expect(objectsOf(stored)).toEqual([{ name: 'ok' }, { name: 'Ås' }]);
  });

  test('still opens if an earlier release has stored it', () => {
    expect(decodeDocument({ options: { format: 'fits' }, bytes: file }, 'stored')).toHaveLength(2);
  });
});

describe('truth values', () => {
  const logicals = (bytes: Buffer) => handMadeFits({ NAXIS1: 1, NAXIS2: bytes.length, TFORM1: "'L'" }, bytes);

  test.each([
    ['T, F and 0 for a missing one', 'TF\0', [true, false, null]],
    ['1 and 0', '\0\x01\0', [false, true, false]],
  ])('may be the bytes %s', (_, bytes, values) =>
    expectRows(
      logicals(Buffer.from(bytes)),
      values.map((column1) => ({ column1 })),
    ),
  );

  test('may be the bytes 1 and 0 in a variable-length array', () => {
    const data = Buffer.from('00000002' + '00000000' + '0001', 'hex');
    return expectRows(handMadeFits({ NAXIS1: 8, PCOUNT: 2, TFORM1: "'PL'" }, data), [{ column1: [false, true] }]);
  });

  test('a first 1 that comes after a megabyte of zeros is refused', async () => {
    const file = logicals(Buffer.concat([Buffer.alloc(2 ** 20), Buffer.of(1)]));
    expect(await errorOf('a.fits', file)).toContain('"column1" has the byte 1, so its earlier zeros meant false');
  });
});

describe("STILTS's kinds of FITS", () => {
  test.each(['colfits-basic', 'colfits-plus', 'fits-plus'])('%s has the rows that it was made of', (form) =>
    expectRows(fitsFixture(`${form}.fits`), [
      { name: 'M 31', ra: 10.68, ok: true, n: 1, pair: [1, 2] },
      { name: 'Vela X', ra: null, ok: false, n: null, pair: [3, 4] },
      { name: 'x', ra: 128.8, ok: null, n: 3, pair: [5, 6] },
    ]),
  );

  test.each(['colfits-plus', 'fits-plus'])('%s has its frames in a VOTable', async (form) => {
    const [{ shapes }] = await storedRows(fitsFixture(`${form}.fits`));
    expect(shapes[0].children[1].label).toMatchObject({ name: 'ra', unit: 'deg', frame: 'FK4 B1950' });
  });

  test('colfits that is too large to hold is refused by name', async () => {
    const cards = { NAXIS1: 2 ** 27, TFORM1: `'${2 ** 27}B'`, STILCLAS: "'uk.ac.starlink.fits.ColFitsTableWriter'" };
    expect(await errorOf('a.fits', handMadeFits(cards))).toContain('(colfits) can take at most 64 MB');
  });
});

describe('extensions', () => {
  const file = fitsFixture('extensions.fits');

  test.each([
    [undefined, [{ energy: 1.5 }, { energy: 2.5 }]],
    ['gti', [{ start: 10 }]],
    ['3', [{ start: 10 }]],
    ['NOTES', [{ n: 1 }]],
    ['EMPTY', []],
  ])('%s is read', async (extension, rows) => {
    expect(await items('a.fits', file, { options: { extension } })).toEqual(rows);
  });

  test.each([
    ['MAP', 'a.fits, extension 1: this is an image; StarGlobe reads tables.'],
    ['EVENT', 'a.fits: the file has no extension "EVENT". Did you mean "EVENTS"?'],
  ])('%s is refused', async (extension, message) => {
    expect(await errorOf('a.fits', file, { options: { extension } })).toContain(message);
  });

  test.each([[[Infinity]], [[100]]])('a table that goes on in a later one must be chosen (%j)', async (sizes) => {
    const events = file.subarray(4 * 2880, 6 * 2880);
    const mosaic = Buffer.concat([file, events]);
    expect(await errorOf('a.fits', mosaic, { sizes })).toContain('extension 2: extension 6 has the same columns');
    expect(await items('a.fits', mosaic, { sizes, options: { extension: '6' } })).toHaveLength(2);
    expect(await errorOf('a.fits', Buffer.concat([file, file]), { sizes })).toContain('another FITS file follows');
    expect(await items('a.fits', Buffer.concat([file, Buffer.alloc(2880)]), { sizes })).toHaveLength(2);
  });

  test('an item is located by its row', async () => {
    const [batch] = await batchesOf('a.fits', file);
    expect(batch.locate(1)).toBe('a.fits, row 2');
  });
});

test.each([
  ['a.fits: this is no FITS header', Buffer.from('ra,dec\n1,2\n')],
  ["a.fits: the file has no table. Images aren't read.", fitsFixture('types.fits').subarray(0, 2880)],
  ['extension 1: the input ends before a table starts. It is cut off.', fitsFixture('types.fits').subarray(0, 3000)],
  ['extension 1: the input ends after 1 whole rows of 2.', fitsFixture('scaled.fits').subarray(0, 2 * 2880 + 40)],
  ['extension 1: TFORM1 is "Z", which is no column type', handMadeFits({ NAXIS1: 4, TFORM1: "'Z'" })],
  ['extension 1: the columns take 8 bytes, but NAXIS1 gives a row 4.', handMadeFits({ NAXIS1: 4, TFORM1: "'D'" })],
  ['extension 1: the header lacks NAXIS1.', handMadeFits({ TFORM1: "'D'" })],
  ['extension 1: an array of row 1 lies outside the heap.', fitsWithSharedArray(1, 4, 5)],
])('%s', async (message, content) => {
  expect(await errorOf('a.fits', content)).toContain(message);
});
