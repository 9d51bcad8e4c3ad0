import { Readable } from 'node:stream';
import { describeItems } from '#formats';
import { fitsFixture } from './support/fits-files.js';
import { batchesOf } from './support/read.js';
import { tabledata, votable } from './support/table-files.js';

async function descriptionOf(name: string, content: string | Buffer) {
  return describeItems(Readable.from(await batchesOf(name, content)));
}

test('paths have the type that their values look like, and a few samples', async () => {
  const content =
    '<r><p id="1"><c><ra>1</ra></c><t>1</t><t>x</t><e/></p><p id="2"><c><ra>1.5</ra></c></p><p id="3"/><p id="4"/></r>';
  expect(await descriptionOf('a.xml', content)).toEqual({
    items: 4,
    itemPaths: ['r/p'],
    paths: [
      { path: '@id', type: 'integer', repeated: false, present: 4, samples: ['1', '2', '3'] },
      { path: 'c/ra', type: 'number', repeated: false, present: 2, samples: ['1', '1.5'] },
      { path: 't', type: 'text', repeated: true, present: 1, samples: ['1', 'x'] },
      { path: 'e', repeated: false, present: 0, samples: [] },
    ],
  });
});

test('a FITS table has declared types and units', async () => {
  const { itemPaths, paths } = await descriptionOf('a.fits', fitsFixture('types.fits'));
  expect(itemPaths).toEqual([]);
  expect(paths.find(({ path }) => path === 'float')).toMatchObject({ type: 'float32', unit: 'MeV', present: 1 });
});

test('complex numbers and empty arrays have the unit and UCD of their column', async () => {
  const fields = ['name="z" datatype="floatComplex"', 'name="none" datatype="int" arraysize="*"'].map(
    (field) => `<FIELD ${field} unit="Jy" ucd="phot.flux"/>`,
  );
  const { paths } = await descriptionOf(
    'a.vot',
    votable(`<TABLE>${fields.join('')}${tabledata(['1.5 2.5', ''])}</TABLE>`),
  );
  const column = { unit: 'Jy', ucd: 'phot.flux' };
  expect(paths).toEqual([
    { path: 'z/re', type: 'number', ...column, repeated: false, present: 1, samples: ['1.5'] },
    { path: 'z/im', type: 'number', ...column, repeated: false, present: 1, samples: ['2.5'] },
    { path: 'none', type: 'int32', ...column, repeated: true, present: 0, samples: [] },
  ]);
});

test('only the first 10,000 items are looked at', async () => {
  const { items, paths } = await descriptionOf('a.json', `${'{"a":true}'.repeat(10_000)}{"b":1}`);
  expect({ items, paths }).toMatchObject({ items: 10_000, paths: [{ path: 'a', type: 'boolean' }] });
});
