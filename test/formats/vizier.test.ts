import { decodeDocument } from '#formats';
import { errorOf, items, objectsOf, read } from './support/read.js';
import { VIZIER_TABLE } from './support/table-files.js';

test.each(['\t', ';', '|', ','])(
  'columns separated by %j keep their units and UCDs, also in documents',
  async (delimiter) => {
    const { parts, batches, notes } = await read('a.tsv', VIZIER_TABLE.replaceAll('|', delimiter));
    const stored = parts.flatMap((part) => [...part.documents()]).map((document) => decodeDocument(document, 'stored'));
    for (const found of [batches.filter(({ length }) => length > 0), stored]) {
      expect(objectsOf(found)).toEqual([
        { Name: 'Vela', DE: -45.2 },
        { Name: 'Crab', DE: 22 },
      ]);
      expect(found[0].shapes[0].children.map(({ label }) => label)).toEqual([
        { kind: 'element', name: 'Name', ucd: 'meta.id;meta.main' },
        { kind: 'element', name: 'DE', unit: 'deg', ucd: 'pos.eq.dec' },
      ]);
    }
    expect(notes).toEqual([]);
  },
);

test.each([
  ['as many columns', VIZIER_TABLE.replaceAll('DE', 'RA')],
  ['more columns and rows', `${VIZIER_TABLE.replace(/\|.*/g, '$&$&')}${'M1|1|2\n'.repeat(20)}`],
])('a second table with %s is refused', async (_, second) => {
  const { batches, error } = await read('a.tsv', VIZIER_TABLE + second);
  expect(objectsOf(batches)).toHaveLength(2);
  expect(error).toContain('line 16, column 1: a table with other columns starts here.');
});

test('a second table with units that the first lacks is refused', async () => {
  expect(await errorOf('a.tsv', VIZIER_TABLE.replace('deg', '') + VIZIER_TABLE)).toMatch(/line 17.*other units/);
});

test.each([
  ['the same table', VIZIER_TABLE],
  ['a row without numbers', VIZIER_TABLE.replace('-45.2', '')],
])('a second part with %s is read', async (_, second) => {
  const { batches, notes, error } = await read('a.tsv', VIZIER_TABLE + second);
  expect({ count: objectsOf(batches).length, notes, error }).toEqual({ count: 4, notes: [] });
});

test('a table of another name is read as part of the first only on request', async () => {
  const content = VIZIER_TABLE + VIZIER_TABLE.replace('stars', 'novae');
  expect(await errorOf('a.tsv', content)).toMatch(/line 16, .* the table "novae:" starts here.* comment=hash/);
  expect(await items('a.tsv', content, { options: { comment: 'hash' } })).toHaveLength(4);
});

test('a second table without comments is refused', async () => {
  expect(await errorOf('a.tsv', `${VIZIER_TABLE}Star|RA\n----|---\nM1|83\n`)).toMatch(/line 13, .* under dashes/);
});

test('a column that was filled in across the dashes is refused', async () => {
  const content = VIZIER_TABLE.replace(/\|.*/g, '$&|1').replace('DE|1', 'DE|n');
  expect(await errorOf('a.tsv', content)).toMatch(/line [78], .* (?:units|more than dashes)/);
});
