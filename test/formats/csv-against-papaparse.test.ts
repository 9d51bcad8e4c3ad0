import fc from 'fast-check';
import Papa from 'papaparse';
import { chunkSizes, madeOf, SEED } from './support/arbitraries.js';
import { csvTable, DELIMITERS } from './support/csv-documents.js';
import { batchesOf, treesOf, write } from './support/read.js';

async function recordsOf(...input: Parameters<typeof batchesOf>): Promise<object[]> {
  return treesOf(await batchesOf(...input)).map(({ children = [] }) =>
    Object.fromEntries(children.map((column) => [column.name, column.children?.[0].text])),
  );
}

test.each(['given', 'worked out'])('the reader finds the cells that papaparse finds, the delimiter %s', async (how) => {
  await fc.assert(
    fc.asyncProperty(csvTable, chunkSizes, async ({ content, delimiter, newline }, sizes) => {
      const { data } = Papa.parse(content, {
        delimiter: DELIMITERS[delimiter],
        newline,
        header: true,
        skipEmptyLines: true,
      });
      const options = how === 'given' ? { delimiter } : {};
      expect(await recordsOf('a.csv', content, { sizes, options })).toEqual(data);
    }),
    { seed: SEED, numRuns: 80 },
  );
});

test('papaparse and the reader both read what the writer wrote', async () => {
  const cell = fc.oneof(
    fc.integer().map(String),
    fc.constantFrom('', 'null'),
    madeOf([...'b ,;|"\'\n\r#é🔭']).chain((text) => fc.constantFrom(`a${text}`, ` a${text}`, `#${text}`)),
  );
  const rows = fc.array(fc.record({ id: fc.nat().map(String), '#, "x"': cell, é: cell }), { minLength: 1 });
  await fc.assert(
    fc.asyncProperty(rows, async (records) => {
      const written = write('csv', await batchesOf('a.json', JSON.stringify(records)));
      const parsed = Papa.parse(written, { delimiter: ',', newline: '\n', header: true, skipEmptyLines: true });
      expect(parsed).toMatchObject({ data: records, errors: [] });
      expect(await recordsOf('a.csv', written)).toEqual(records);
    }),
    { seed: SEED, numRuns: 80 },
  );
});
