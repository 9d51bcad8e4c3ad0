import fc from 'fast-check';
import { decodeDocument, MEGABYTE, type ReadOptions } from '#formats';
import { chunkSizes, damaged, SEED } from './support/arbitraries.js';
import { CSV_DAMAGE, csvTable, untidyTable } from './support/csv-documents.js';
import { fitsFixture, fitsWithSharedArray } from './support/fits-files.js';
import { JSON_DAMAGE, jsonArray, jsonLines } from './support/json-documents.js';
import { read, treesOf, type Reading } from './support/read.js';
import { ECSV_FIXTURES, tableFixture, TEXT_TABLES, VIZIER_TABLE, VOTABLE_FIXTURES } from './support/table-files.js';
import { XML_DAMAGE, xmlDocument } from './support/xml-documents.js';

const NOT_UTF8 = [[0xe9], [0x80], [0xef, 0xbf], [0]].map((bytes) => Buffer.from(bytes));
const fitsFile = fc.constantFrom(
  ...['types.fits', 'scaled.fits', 'variable.fits', 'extensions.fits', 'ascii.fits'].map(fitsFixture),
);

const INPUTS: [string, ReadOptions['format'], fc.Arbitrary<string | Buffer>, string[]][] = [
  ['XML', 'xml', xmlDocument, XML_DAMAGE],
  ['JSON', 'json', jsonArray, JSON_DAMAGE],
  ['NDJSON', 'ndjson', jsonLines, JSON_DAMAGE],
  ['CSV', 'csv', csvTable.map(({ content }) => content), CSV_DAMAGE],
  ['untidy CSV', 'csv', untidyTable, CSV_DAMAGE],
  ['FITS', 'fits', fitsFile, ['9', 'X', '-']],
  ['VOTable', 'xml', fc.constantFrom(...VOTABLE_FIXTURES.map(tableFixture)), [...XML_DAMAGE, '<TD/>', '&#13;']],
  ['ECSV', 'ecsv', fc.constantFrom(...ECSV_FIXTURES.map(tableFixture)), [...CSV_DAMAGE, ...'[]{:']],
  [
    'other text tables',
    'csv',
    fc.constantFrom(...TEXT_TABLES.map(({ content }) => content)),
    [...CSV_DAMAGE, ...'|-\\'],
  ],
  ["VizieR's tables", 'csv', fc.constantFrom(VIZIER_TABLE, VIZIER_TABLE.repeat(8)), CSV_DAMAGE],
];

function outcomeOf({ batches, notes, error }: Reading) {
  const places = batches.flatMap((batch) => Array.from({ length: batch.length }, (_, row) => batch.locate(row)));
  return { items: treesOf(batches), places, notes, error };
}

describe.each(INPUTS)('%s', (_, format, whole, damage) => {
  const content = fc.oneof(whole, damaged(whole, [...damage, ...NOT_UTF8]));
  const options = { format };
  // Tiny chunks would only make a FITS header slow to read.
  const chunks = format === 'fits' ? chunkSizes.map((sizes) => [...sizes, 500]) : chunkSizes;

  test('chunk boundaries change neither items, places, notes nor errors', async () => {
    await fc.assert(
      fc.asyncProperty(content, chunks, async (bytes, sizes) => {
        const expected = outcomeOf(await read('input', bytes, { options }));
        expect(outcomeOf(await read('input', bytes, { options, sizes }))).toEqual(expected);
      }),
      { seed: SEED, numRuns: 60 },
    );
  });

  test("a part's documents decode to its items", async () => {
    await fc.assert(
      fc.asyncProperty(content, chunks, fc.constantFrom(1, 2, 7, undefined), async (bytes, sizes, itemsMax) => {
        const { parts, batches } = await read('input', bytes, { options, sizes });
        const documents = parts.flatMap((part) => [...part.documents({ itemsMax })]);
        const decoded = documents.map((document) => decodeDocument(document, 'document'));
        expect(treesOf(decoded)).toEqual(treesOf(batches));
        expect(decoded.map((batch) => batch.length)).toEqual(documents.map(({ count }) => count));
        expect(Math.max(0, ...documents.map(({ count }) => count))).toBeLessThanOrEqual(itemsMax ?? Infinity);
      }),
      { seed: SEED, numRuns: 50 },
    );
  });
});

test.each([
  ['10 kB as NDJSON', 'a.ndjson', `{"text":"${'x'.repeat(10_000)}"}\n`.repeat(200), 1],
  ['10 kB as FITS', 'a.fits', fitsWithSharedArray(200, 10_000), 1],
  ['100 kB as NDJSON', 'a.ndjson', `{"text":"${'x'.repeat(100_000)}"}\n`.repeat(200), 4],
  ['100 kB as FITS', 'a.fits', fitsWithSharedArray(200, 100_000), 4],
  ['XML after a long comment', 'a.xml', `<!--${'x'.repeat(2 * MEGABYTE)}--><r>${'<a>1</a>'.repeat(200)}</r>`, 1],
])('the documents of items of %s stay small', async (_, source, content, megabytes) => {
  const documents = (await read(source, content)).parts.flatMap((part) => [...part.documents()]);
  expect(documents.reduce((sum, { count }) => sum + count, 0)).toBe(200);
  expect(Math.max(...documents.map(({ bytes }) => bytes.length))).toBeLessThan(megabytes * MEGABYTE);
});
