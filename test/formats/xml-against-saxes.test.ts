import fc from 'fast-check';
import { Templates } from '../../libs/formats/src/reading/template.js';
import { chunkSizes, damaged, SEED } from './support/arbitraries.js';
import { read, treesOf } from './support/read.js';
import { itemsBySaxes, toElement } from './support/saxes-items.js';
import { XML_DAMAGE, xmlDocument } from './support/xml-documents.js';

async function compareWithSaxes(documents: fc.Arbitrary<Buffer>, numRuns: number) {
  const slice = jest.spyOn(Templates.prototype, 'slice');
  const counts = { accepted: 0, refused: 0, sliced: 0 };
  await fc.assert(
    fc.asyncProperty(documents, chunkSizes, async (bytes, sizes) => {
      const expected = itemsBySaxes(bytes);
      const { batches, error } = await read('a.xml', bytes, { sizes });
      expect(error === undefined ? treesOf(batches).map(toElement) : undefined).toEqual(expected);
      counts[expected ? 'accepted' : 'refused']++;
    }),
    { seed: SEED, numRuns },
  );
  counts.sliced = slice.mock.results.filter(({ value }) => value >= 0).length;
  slice.mockRestore();
  return counts;
}

test('the reader finds the items that saxes alone finds, many of them by template', async () => {
  const { refused, sliced } = await compareWithSaxes(
    xmlDocument.map((text) => Buffer.from(text)),
    300,
  );
  expect(refused).toBe(0);
  expect(sliced).toBeGreaterThan(300);
});

test('the reader refuses a damaged document exactly when saxes does', async () => {
  const { accepted, refused, sliced } = await compareWithSaxes(damaged(xmlDocument, XML_DAMAGE), 600);
  expect(Math.min(accepted, refused)).toBeGreaterThan(50);
  expect(sliced).toBeGreaterThan(300);
});

test('no damage at any place of an item gets past its template', async () => {
  const item = `<a id="1" p='2'><b>3</b><c/></a>`;
  for (const damage of ['', ...XML_DAMAGE]) {
    for (let at = 0; at < item.length; at++) {
      const bytes = Buffer.from(`<r>${item}${item}${item.slice(0, at)}${damage}${item.slice(at + 1)}</r>`);
      const { batches, error } = await read('a.xml', bytes);
      expect(error === undefined ? treesOf(batches).map(toElement) : undefined).toEqual(itemsBySaxes(bytes));
    }
  }
});
