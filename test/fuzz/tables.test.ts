import type { ReadOptions } from '#formats';
import { fitsFixture } from '../formats/support/fits-files.js';
import { read, treesOf } from '../formats/support/read.js';
import { ECSV_FIXTURES, tableFixture, TEXT_TABLES, VOTABLE_FIXTURES } from '../formats/support/table-files.js';
import { mutateFits } from './support/fits-cards.js';
import { fuzz } from './support/fuzz.js';
import { naiveFitsRows } from './support/naive-fits.js';
import { avroFixture } from '../formats/support/avro-files.js';
import { expectSame, readChecked } from './support/readings.js';

const FITS_FIXTURES = ['types.fits', 'scaled.fits', 'variable.fits', 'extensions.fits', 'ascii.fits'];
const FITS_FILES = FITS_FIXTURES.map(fitsFixture);

fuzz(
  'FITS gives the values of a naive reading',
  300,
  (mutator) => mutateFits(mutator, FITS_FILES),
  async (bytes, mutator) => {
    const { batches, verdict } = await readChecked('a.fits', bytes, mutator);
    const rows = batches.flatMap((batch) =>
      Array.from(batch.bases, (base, row) =>
        Array.from({ length: batch.shape(row).endCell }, (_, cell) => batch.cells.text(base, cell)),
      ),
    );
    if (rows.length > 0) expectSame(rows, naiveFitsRows(bytes, rows.length) ?? rows);
    return verdict;
  },
);

const ECSV = {
  samples: ECSV_FIXTURES.map(tableFixture),
  words: [...'[]{}:,"\'#-?|>\n\r\t', '&a ', '*a', '!!omap', 'null', '__proto__', 'int8[null]', 'json', 'bool', '---'],
};

fuzz(
  'ECSV is read or refused',
  200,
  (mutator) => mutator.mutate(ECSV),
  async (bytes, mutator) => (await readChecked('a.ecsv', bytes, mutator)).verdict,
);

const TEXT = {
  samples: TEXT_TABLES.flatMap(({ content }) => [
    content,
    content + content.split('\n').slice(-4).join('\n').repeat(8),
  ]),
  words: [
    ...'|\\#"\'-=,;?\n\r\t ',
    '  ',
    '------\n',
    'M 87',
    'Total',
    'null',
    '1,200',
    '(End)',
    '3I2',
    'deg',
    '# 9 X\n',
  ],
};
const TEXT_OPTIONS: ReadOptions[] = [{}, {}, {}, { footer: '1' }, { 'header-line': 'none' }, { comment: 'none' }];

fuzz(
  'IPAC, CDS, SExtractor and spaced tables are read or refused',
  250,
  (mutator) => mutator.mutate(TEXT),
  async (bytes, mutator) => {
    const options = { format: 'csv', ...TEXT_OPTIONS[mutator.below(TEXT_OPTIONS.length)] };
    return (await readChecked('a.txt', bytes, mutator, { options })).verdict;
  },
);

const WHOLE_FILES = [
  ...FITS_FIXTURES.map((name) => [name, fitsFixture(name)] as const),
  ...VOTABLE_FIXTURES.map((name) => [name, tableFixture(name)] as const),
  ...['null', 'deflate', 'snappy', 'zstandard'].map((name) => [`${name}.avro`, avroFixture(name)] as const),
];

fuzz(
  'a file that is cut off gives some of its rows unaltered, and says so',
  150,
  (mutator) => {
    const index = mutator.below(WHOLE_FILES.length);
    return { index, length: mutator.below(WHOLE_FILES[index][1].length) };
  },
  async ({ index, length }) => {
    const [name, bytes] = WHOLE_FILES[index];
    const whole = await read(name, bytes);
    const cut = await read(name, bytes.subarray(0, length));
    const all = treesOf(whole.batches);
    const some = treesOf(cut.batches);
    // Nothing marks the last block of an Avro container.
    const mayEndEarly = cut.error !== undefined || name.endsWith('.avro');
    expectSame(some, mayEndEarly ? all.slice(0, some.length) : all);
    return cut.error === undefined ? 'accepted' : 'refused';
  },
);
