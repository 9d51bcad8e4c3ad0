import { InputError, readRegion, schemaOfDtd } from '#formats';
import {
  decodeClosing,
  decodeItems,
  decodeResults,
  decodeRows,
  encodeItems,
  encodeResults,
  encodeRows,
  holdsItems,
} from '#records';
import { array, avroFixture, container, long, record } from '../formats/support/avro-files.js';
import { fitsFixture, fitsWithSharedArray, handMadeFits } from '../formats/support/fits-files.js';
import { batchesOf, errorOf, items, read } from '../formats/support/read.js';
import { stream, tabledata, votable } from '../formats/support/table-files.js';
import { withoutChecksum } from './support/records.js';

// What the mutations have found, and other faults of the same kinds.

/** The file with the first card of each keyword replaced. */
function withCards(file: Buffer, cards: Record<string, string | number>) {
  const changed = Buffer.from(file);
  for (const [keyword, value] of Object.entries(cards)) {
    const start = `${keyword.padEnd(8)}= `;
    changed.write(`${start}${value}`.padEnd(80), file.indexOf(start));
  }
  return changed;
}

async function firstDocument(name: string, content: Buffer) {
  const [document] = (await read(name, content)).parts.flatMap((part) => [...part.documents()]);
  return document;
}

describe('FITS', () => {
  const scaled = fitsFixture('scaled.fits');
  const heap = Buffer.from('\0\0\0\x02\0\0\0\0ab');
  const withHeap = (cards: object) => handMadeFits({ NAXIS1: 8, PCOUNT: 2, TFORM1: "'PA'", ...cards }, heap);
  const hugeAxes = Array.from({ length: 22 }, (_, i) => [`NAXIS${i + 1}`, i < 21 ? 2 ** 52 : 0]);

  test.each([
    ['BITPIX is "1E999", which is no number', withCards(scaled, { BITPIX: '1E999' })],
    ['BITPIX is 0.5, but must be one of 8, 16', withCards(scaled, { BITPIX: 0.5 })],
    ['TZERO1 is "0x10", which is no number', withCards(scaled, { TZERO1: '0x10' })],
    ['TSCAL1 is "Infinity", which is no number', withCards(scaled, { TSCAL1: 'Infinity' })],
    ['a size that no file has', handMadeFits({ XTENSION: "'IMAGE'", NAXIS: 22, ...Object.fromEntries(hugeAxes) })],
    ['THEAP puts the heap among the rows', withHeap({ THEAP: 0 })],
    ['TFORM1 is "2PA", which is no column type', withHeap({ TFORM1: "'2PA'" })],
    ['is shorter than its TDIM says', handMadeFits({ NAXIS1: 2, TFORM1: "'2A'", TDIM1: "'(9,1)'" }, Buffer.from('ab'))],
    ['the input ends after 0 whole rows of 1000', withHeap({ GCOUNT: 0, NAXIS2: 1000 })],
  ])('is refused: %s', async (reason, file) => {
    expect(await errorOf('a.fits', file)).toContain(reason);
  });

  test('a TNULL with an exponent marks missing values', async () => {
    const file = handMadeFits({ NAXIS1: 1, NAXIS2: 2, TFORM1: "'B'", TNULL1: '1D2' }, Buffer.from([100, 7]));
    expect(await items('a.fits', file)).toEqual([{ column1: null }, { column1: 7 }]);
  });

  test("an ASCII table's stray byte is refused as a binary table's is", async () => {
    for (const cards of [{ XTENSION: "'TABLE'", TFORM1: "'A3'", TBCOL1: 1 }, { TFORM1: "'3A'" }]) {
      const file = handMadeFits({ NAXIS1: 3, ...(cards as object) }, Buffer.from('a\xe9b', 'latin1'));
      expect(await errorOf('a.fits', file)).toContain('in row 1, "column1" is neither ASCII nor UTF-8');
    }
  });
});

test.each([
  [
    'its columns hold arrays',
    handMadeFits(
      {
        NAXIS1: 1,
        TFIELDS: 3,
        TTYPE1: "'UNIQ'",
        TFORM1: "'B'",
        TFORM2: "'0A'",
        TTYPE3: "'PROBDENSITY'",
        TFORM3: "'0D'",
      },
      Buffer.from([4]),
    ),
  ],
  ['is no order with a list of cells', '{"\\"": [1], "3": [2]}'],
  ['a MOC in JSON is an object', '{"s": true}'],
])('a region is refused: %s', async (reason, file) => {
  const reading = readRegion('r', Buffer.from(file));
  await expect(reading).rejects.toThrow(InputError);
  await expect(reading).rejects.toThrow(reason);
});

describe('a few bytes stand for no great amount of work', () => {
  const DENSE = 'has more than 8 values for each of its bytes';
  const overlapping = Array.from({ length: 99 }, (_, i) => ({ [`TFORM${i + 1}`]: "'A1'", [`TBCOL${i + 1}`]: 1 }));
  const emptyFields = '<FIELD datatype="int" arraysize="0"/>'.repeat(99);

  test.each([
    ['shared arrays', 'a.fits', withCards(fitsWithSharedArray(40, 4000, 32_000), { TFORM1: "'PX'" }), DENSE],
    [
      'overlapping columns',
      'a.fits',
      handMadeFits(Object.assign({ XTENSION: "'TABLE'", NAXIS1: 1, TFIELDS: 99 }, ...overlapping), Buffer.from('x')),
      DENSE,
    ],
    ['empty fields', 'a.vot', votable(`<TABLE><FIELD datatype="bit"/>${emptyFields}${stream('00')}</TABLE>`), DENSE],
    [
      'absent strings',
      'a.vot',
      votable(`<TABLE><FIELD datatype="char" arraysize="1x999"/>${tabledata(['a'])}</TABLE>`),
      'has only 1 of its 999 strings',
    ],
    [
      'aliases',
      'a.ecsv',
      `# %ECSV 1.0\n# datatype: [&a {name: ${'n'.repeat(5000)}, datatype: int8}${', *a'.repeat(1000)}]\nn\n`,
      'with its aliases written out',
    ],
  ])('as %s in %s', async (_, name, content, reason) => {
    expect(await errorOf(name, content)).toContain(reason);
  });
});

test("a VOTable's base64 may have character references", async () => {
  const table = votable(`<TABLE><FIELD name="n" datatype="unsignedByte"/>${stream('fbfe07')}</TABLE>`);
  const referring = table.replace('+/4H', '&#43;&#x2F;4&#13;H');
  expect(referring).not.toBe(table);
  for (const sizes of [[1], [1000]])
    expect(await items('a.vot', referring, { sizes })).toEqual([{ n: 251 }, { n: 254 }, { n: 7 }]);
});

test('an end tag may end with a character that only JavaScript takes for a blank', async () => {
  expect(await items('a.xml', '<r><i><a\u1680>1</a\u1680 ></i></r>')).toEqual([{ 'a\u1680': 1 }]);
  expect(await errorOf('a.xml', '<r><a>1</a\ufeff></r>')).toContain('expected </a>, but found </a\ufeff>');
});

describe('a DTD', () => {
  test("is blamed at its own line, whatever its entities' lines", () => {
    expect(() => schemaOfDtd('<!ENTITY % f "a,\nb">\n<!ELEMENT r (%f;, %f;)>\nstray', 'd')).toThrow('d, line 4:');
  });

  test("takes an entity's first declaration that is no comment", () => {
    const entities = ['<!-- <!ENTITY % i "old"> -->', '<!ENTITY % i "first">', '<!ENTITY % i "second">'];
    expect(schemaOfDtd(`${entities.join('')}<!ELEMENT r (%i;)*>`, 'd')).toMatchObject([{ name: 'first' }]);
  });
});

describe('a bundle of Avro records', () => {
  test("is refused if a container's header in it is damaged", async () => {
    const { bytes } = await firstDocument('a.avro', avroFixture('null'));
    expect(await errorOf('a.avro', bytes.fill(0xff, 10, 30))).toContain(
      "a container's header in the bundle is damaged",
    );
  });

  test('is not suspected in any file that starts with an S', async () => {
    expect(await errorOf('a.avro', 'Source,ra\n')).toContain('neither an Avro container nor');
  });
});

describe('a stored record without a checksum is said to be damaged', () => {
  const DAMAGED = 'a stored record is damaged: ';
  const sealed = (kind: number, header: string) =>
    Buffer.from(`SG\x01${String.fromCharCode(kind, 0, 0, 0, header.length)}${header}`);
  const batch = async () => (await batchesOf('a.csv', 'a,b\n1,x\n2,y\n')).find(({ length }) => length > 0)!;

  test('whichever word of its Arrow framing is the largest length, or else it keeps its size', async () => {
    const whole = withoutChecksum(encodeResults(await batch()));
    const outcomes = new Set<unknown>();
    for (let at = 8 + whole.readUInt32BE(4); at + 4 <= whole.length; at += 4) {
      const changed = Buffer.from(whole);
      changed.writeInt32LE(2 ** 31 - 1, at);
      try {
        outcomes.add(decodeResults(changed).length);
      } catch (error) {
        outcomes.add((error as Error).message.slice(0, DAMAGED.length));
      }
    }
    expect(outcomes).toEqual(new Set([2, DAMAGED]));
  });

  test('if its kind is unknown, or its header is of another kind', () => {
    expect(() => holdsItems(sealed(99, '{}'))).toThrow(DAMAGED);
    for (const header of ['null', '{"seen":1}', '{"se'])
      expect(() => decodeClosing(sealed(2, header))).toThrow(DAMAGED);
  });

  test('if a cell reaches past its text, or a row is missing', async () => {
    const text = withoutChecksum(encodeRows({ batch: await batch() })).toString('latin1');
    for (const changed of [text.replace('\x01\xc4', '\x7f\xc4'), text.replace('[2,', '[3,')])
      expect(() => decodeRows(Buffer.from(changed, 'latin1')).unpack()).toThrow(DAMAGED);
  });

  test('if an Avro array of nulls has no end', async () => {
    const file = container(record('a', { gaps: array('null'), text: 'string' }), [{ gaps: [], text: 'room to spare' }]);
    const stored = withoutChecksum(encodeItems(await firstDocument('a.avro', file)));
    long(2 ** 40).copy(stored, stored.indexOf('room') - 2);
    expect(() => decodeItems(stored, 0)).toThrow(`${DAMAGED}the record has more than 1000000 values`);
  });
});
