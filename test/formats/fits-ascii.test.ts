import { fitsFixture, handMadeFits } from './support/fits-files.js';
import { errorOf, read } from './support/read.js';
import { columnsOf, IDS } from './support/table-files.js';

function table(form: string, cells: string[], cards = {}): Buffer {
  const sizes = { NAXIS1: cells[0].length, NAXIS2: cells.length };
  const column = { TTYPE1: "'a'", TBCOL1: 1, TFORM1: `'${form}'` };
  return handMadeFits({ XTENSION: "'TABLE'", ...sizes, ...column, ...cards }, Buffer.from(cells.join('')));
}

test('a table that astropy wrote has the values, types, units and UCDs of test/fixtures/fits/write.py', async () => {
  expect(await columnsOf('a.fits', fitsFixture('ascii.fits'))).toEqual({
    id: IDS,
    name: ['Vela X', null],
    count: [-7, null],
    ra: [128.83606, 0],
    flux: [1.5e-12, -250],
    time: [0.1, 1e100],
  });
  expect((await read('a.fits', fitsFixture('ascii.fits'))).parts[0].schema?.[0].children.slice(0, 4)).toMatchObject([
    { declared: 'int64', ucd: 'meta.id' },
    { declared: 'string' },
    { declared: 'int32' },
    { declared: 'float64', unit: 'deg', ucd: 'pos.eq.ra' },
  ]);
});

test.each([
  ['F6.2', ['  1234', '    -5', '1.2345', '12.   ', '      '], [12.34, -0.05, 1.2345, 12, null], {}],
  ['E7.2', ['  123E1', '1.5D+02', ' 1.5-10'], [12.3, 150, 1.5e-10], {}],
  ['I4', ['0092', '+7  ', '    ', '   0'], [92, 7, null, 0], {}],
  ['F4.1', ['  * ', ' 1.5'], [null, 1.5], { TNULL1: "'*'" }],
  ['I3', ['  3', ' -1'], [101.5, null], { TSCAL1: 0.5, TZERO1: 100, TNULL1: "' -1'" }],
  ['I1', ['3', '4'], IDS, { TZERO1: '170587115523932320' }],
  ['F3.1', [' 15'], [3.25], { TSCAL1: 2, TZERO1: 0.25 }],
  ['A4', ['# a  ', '#007 ', '#none'], [' a', '007', null], { TBCOL1: 2, TNULL1: "'none'" }],
])('fields of %s: %j', async (form, cells, expected, cards) => {
  expect(await columnsOf('a.fits', table(form, cells, cards))).toEqual({ a: expected });
});

test.each([
  ['extension 1: in row 2, the column "a" has "***", which is no float64.', table('F3.1', ['1.5', '***'])],
  ['extension 1: in row 1, the column "a" has "1 2", which is no int32.', table('I3', ['1 2'])],
  ['TFORM1 is "J", which is no column type of an ASCII table.', table('J', ['1'])],
  ['TBCOL1 and TFORM1 put the column outside the row', table('I2', ['1'])],
  ['the input ends after 1 whole rows of 2.', table('I2', ['12', '3'])],
])('%s', async (message, content) => {
  expect(await errorOf('a.fits', content)).toContain(message);
});
