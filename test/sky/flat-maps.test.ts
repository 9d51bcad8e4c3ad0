import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { readRegion } from '#formats';
import { ringToNested, type ProbabilityMap } from '#sky';
import { handMadeFits } from '../formats/support/fits-files.js';
import { datasetsOf, FIXTURES, HEALPIX, valuesOf } from './support.js';

function mapOf(values: readonly number[], cards: Record<string, string | number> = {}, columns = 1): Buffer {
  const data = Buffer.alloc(8 * values.length);
  values.forEach((value, i) => data.writeDoubleBE(value, 8 * i));
  const sizes = { NAXIS1: 8 * columns, NAXIS2: values.length / columns, TFIELDS: columns };
  return handMadeFits({ ...sizes, TTYPE1: "'PROB'", TFORM1: "'D'", ORDERING: "'NESTED'", NSIDE: 1, ...cards }, data);
}

const EVEN = Array<number>(12).fill(1 / 12);
const PARTIAL = { TTYPE1: "'PIXEL'", TTYPE2: "'PROB'", TFORM2: "'D'" };

test.each([
  ['nested, beside another column', 'nested'],
  ['in rings, with many 32-bit values in a row and some that are UNSEEN', 'ring'],
  ['of densities, some of them NaN', 'density'],
  ['that lists its pixels, in any order', 'partial'],
])('a flat map %s gives the levels that astropy-healpix does', async (_, name) => {
  const datasets = await datasetsOf({}, { gw: readFileSync(`${FIXTURES}/flat-${name}.fits.gz`) });
  const found = await valuesOf('sky:credible-level($p/ra, $p/dec, "gw")', HEALPIX.levels, datasets);
  expect(found).toEqual(HEALPIX.levels.map(({ level }) => expect.closeTo(level, 6)));
  expect(datasets.region('gw').squareDegrees).toBeCloseTo(HEALPIX.squareDegrees, 2);
});

test.each(HEALPIX.rings)('the rings of order $order are numbered as by astropy-healpix', ({ order, ring, nested }) => {
  expect(ring.map((pixel) => ringToNested(order, pixel))).toEqual(nested);
});

test('a gzipped map may expand past the limit on files', async () => {
  // Of NSIDE 512, with 48 bytes a pixel. All its probability is on the first face, whose centre is at (45, 41.8).
  const perRow = 4096;
  const facePixels = 512 ** 2;
  const rowBytes = 48 * perRow;
  const cards = { NAXIS1: rowBytes, NAXIS2: (12 * facePixels) / perRow, TFIELDS: 2, NSIDE: 512 };
  const head = mapOf([], { ...cards, TFORM1: `'${perRow}D'`, TFORM2: `'${40 * perRow}A'` });
  const likely = Buffer.alloc(rowBytes);
  for (let i = 0; i < perRow; i++) likely.writeDoubleBE(1 / facePixels, 8 * i);
  const facesOf = (count: number, row: Buffer) => Array<Buffer>((count * facePixels) / perRow).fill(gzipSync(row));
  const file = Buffer.concat([gzipSync(head), ...facesOf(1, likely), ...facesOf(11, Buffer.alloc(rowBytes))]);
  const map = (await readRegion('large.fits.gz', file)) as ProbabilityMap;
  expect(map.squareDegrees).toBeCloseTo((0.9 * 41_252.96) / 12, 1);
});

test.each([
  ['add up to 12.0. PROB must be the probability of each pixel', mapOf(EVEN.map(() => 1))],
  ['value 2 of PROB is -0.5, which is no probability', mapOf(EVEN.with(1, -0.5))],
  ['it has 12 values of PROB for 48 pixels', mapOf(EVEN, { NSIDE: 2 })],
  ['it has more than 12 values of PROB', mapOf([...EVEN, 0])],
  ['its NSIDE is 3, and must be a power of two', mapOf(EVEN, { NSIDE: 3 })],
  ['its NSIDE is 2048, and can be at most 1024', mapOf(EVEN, { NSIDE: 2048, ORDERING: "'RING'" })],
  ['its table can take at most 2048 MB', mapOf(EVEN, { NAXIS2: 2 ** 29 })],
  ['its COORDSYS is "G"', mapOf(EVEN, { COORDSYS: "'G'" })],
  ['it lists a pixel twice', mapOf([3, 0.5, 3, 0.5], PARTIAL, 2)],
  ['has 12, which is no pixel of NSIDE 1', mapOf([3, 0.5, 12, 0.5], PARTIAL, 2)],
  ['It is cut off', mapOf(EVEN).subarray(0, -8)],
])('a flat map is refused: %s', async (reason, file) => {
  await expect(readRegion('map.fits', file)).rejects.toThrow(reason);
});
