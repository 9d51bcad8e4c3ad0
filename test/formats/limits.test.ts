import { Structure } from '#batch';
import { MEGABYTE, schemaOfDtd } from '#formats';
import { JsonParser } from '../../libs/formats/src/formats/json/json-parser.js';
import { INPUT_LIMITS } from '../../libs/formats/src/limits.js';
import { fitsWithSharedArray, handMadeFits } from './support/fits-files.js';
import { batchesOf, errorOf } from './support/read.js';

afterEach(() => jest.restoreAllMocks());

test.each([
  ['a.xml', (depth: number) => `<r>\n${'<a>'.repeat(depth)}${'</a>'.repeat(depth)}</r>`],
  ['a.json', (depth: number) => `\n${'{"a":'.repeat(depth - 1)}1${'}'.repeat(depth - 1)}`],
])('an item of %s may nest 200 levels deep', async (name, nested) => {
  expect(await errorOf(name, nested(200))).toBeUndefined();
  expect(await errorOf(name, nested(201))).toContain('line 2, column 1: the item that starts here nests more than 200');
});

describe('values in an item', () => {
  const attributes = (count: number) => Array.from({ length: count }, (_, i) => ` a${i}=""`).join('');

  test.each([
    ['XML elements', 'a.xml', (count: number) => `<r><a>${'<b/>'.repeat(count)}</a></r>`],
    ['XML attributes', 'a.xml', (count: number) => `<r><a${attributes(count)}/></r>`],
    ['JSON numbers', 'a.json', (count: number) => `{"a":[${Array(count).fill(1)}]}`],
    ['empty JSON arrays', 'a.json', (count: number) => `{${Array(count).fill('"a":[]')}}`],
  ])('%s count towards the limit', async (_, name, item) => {
    jest.replaceProperty(INPUT_LIMITS, 'valuesPerItem', 100);
    expect(await errorOf(name, item(99))).toBeUndefined();
    expect(await errorOf(name, item(101))).toContain('the item that starts here has more than 100 values.');
  });

  test.each([
    ['a.csv', `a,b\n${'1,2\n'.repeat(20)}${','.repeat(1_000_000)}`],
    ['a.fits', handMadeFits({ NAXIS1: 1_000_001, TFORM1: "'1000001B'" })],
  ])('a row of %s has at most a million', async (name, content) => {
    expect(await errorOf(name, content)).toContain('row has more than 1000000 values.');
  });
});

describe('size', () => {
  test('an item of more than 64 MB is refused', async () => {
    const content = Buffer.alloc(65 * MEGABYTE, 'x').fill('<r>\n<a>', 0, 7);
    expect(await errorOf('a.xml', content, { sizes: [33 * MEGABYTE] })).toBe(
      'a.xml, line 2, column 1: the item that starts here is larger than the limit of 64 MB, or is never closed.',
    );
  });

  test.each([
    ['a.json', `{"a":"${'x'.repeat(2000)}"}`, 'is larger than the limit'],
    ['a.csv', `a,b\n1,${'x'.repeat(2000)}\n`, 'is larger than the limit'],
    ['a.xml', `<r><!--${'<a/>'.repeat(500)}--></r>`, 'A comment may be open.'],
  ])('the limit holds for %s in one chunk or in many', async (name, content, reason) => {
    jest.replaceProperty(INPUT_LIMITS, 'itemBytes', 1000);
    expect(await errorOf(name, content)).toContain(reason);
    expect(await errorOf(name, content, { sizes: [100] })).toContain(reason);
  });

  test.each([
    ['a large heap', handMadeFits({ NAXIS1: 8, PCOUNT: 64 * MEGABYTE, TFORM1: "'PB'" })],
    ['rows that share one array', fitsWithSharedArray(1000, 100_000)],
  ])('a FITS table with %s is refused', async (_, content) => {
    expect(await errorOf('a.fits', content)).toContain('a table with variable-length arrays can take at most 64 MB.');
  });

  test.each([
    ['as written', ' '.repeat(1_000_001)],
    ['with its entities written out', `<!ENTITY % a "${'%a;'.repeat(10)}">`],
  ])('a DTD may not be longer than a million characters %s', (_, dtd) => {
    expect(() => schemaOfDtd(dtd, 'a.dtd')).toThrow('a.dtd: the DTD is longer than the limit of 1000000 characters');
  });
});

test('a long item that arrives in small chunks is not parsed again for each', async () => {
  const parse = jest.spyOn(JsonParser.prototype, 'parse');
  await batchesOf('a.json', `{"a":"${'x'.repeat(2 * MEGABYTE)}"}`, { sizes: [1024] });
  expect(parse.mock.calls.length).toBeLessThan(300);
});

test("a stream's structure stops growing at 10,000 fields", async () => {
  const [batch] = await batchesOf('a.json', Array.from({ length: 6000 }, (_, id) => `{"id${id}":1}`).join(''));
  const structure = new Structure();
  expect([structure.observe(batch), structure.observe(batch)]).toEqual([true, false]);
  expect(structure.items.map(({ open, children }) => [open, children.length])).toEqual([[true, 5000]]);
});
