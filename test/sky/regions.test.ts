import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { readRegion } from '#formats';
import { ask, datasetsOf, EXPECTED, FIXTURES, HEALPIX, valuesOf } from './support.js';

const file = (name: string) => readFileSync(`${FIXTURES}/${name}`);
const edited = (name: string, from: string, to: string) =>
  Buffer.from(file(name).toString('latin1').replace(from, to), 'latin1');
const ASCII = file('ascii.moc').toString();

test.each([
  ['FITS with ranges', file('ranges.moc.fits')],
  ['FITS with NUNIQ cells', file('uniq.moc.fits')],
  ['gzipped FITS', gzipSync(file('uniq.moc.fits'))],
  ['JSON', file('json.moc')],
  ['ASCII', ASCII],
  [
    'ASCII with commas, a comment, a byte-order mark and CRLF',
    `\ufeff#MOCORDER 28\r\n${ASCII.trim().replace(/(\d)\s+(?!\d+\/)/g, '$1,')}\r\n`,
  ],
  ['ASCII that repeats its cells', `s${ASCII} ${ASCII}`],
])('a MOC as %s holds the points that mocpy says, down to a milliarcsecond', async (_, moc) => {
  const datasets = await datasetsOf({}, { r: moc });
  expect(await valuesOf('sky:in-region($p/ra, $p/dec, "r")', EXPECTED.moc, datasets)).toEqual(
    EXPECTED.moc.map(({ inside }) => inside),
  );
  expect(datasets.region('r').squareDegrees).toBeCloseTo(EXPECTED.mocSquareDegrees, 8);
});

test.each(['16-bits', '32-bits'] as const)('a MOC with ranges of %s holds the points that mocpy says', async (name) => {
  const datasets = await datasetsOf({}, { r: file(`${name}.moc.fits`) });
  const inside = HEALPIX[name].map((probe) => probe.inside);
  expect(new Set(inside).size).toBe(2);
  expect(await valuesOf('sky:in-region($p/ra, $p/dec, "r")', HEALPIX[name], datasets)).toEqual(inside);
});

test('credible levels are those of the flattened map, with equally dense pixels counted together', async () => {
  const datasets = await datasetsOf({}, { gw: file('multiorder.fits') });
  const found = await valuesOf('sky:credible-level($p/ra, $p/dec, "gw")', EXPECTED.levels, datasets);
  expect(found).toEqual(EXPECTED.levels.map(({ level }) => expect.closeTo(level, 10)));
});

test('an alert without a position is in no cone and no region, not even at (0, 0), and the stream goes on', async () => {
  const datasets = await datasetsOf({ c: 'ra,dec\n0,0' }, { sky: '0/0-11' });
  const alerts = [{ id: 1 }, { id: 2, ra: null, dec: null }, { id: 3, ra: 0, dec: 0 }];
  for (const test of [
    'sky:in-cone($a/ra, $a/dec, 0, 0, 1)',
    'sky:in-region($a/ra, $a/dec, "sky")',
    'catalog("c")[sky:distance(ra, dec, $a/ra, $a/dec) < 1]',
  ])
    expect(await ask(`for $a in stream("s") where ${test} return data($a/id)`, alerts, datasets)).toEqual({
      results: [3],
      problems: [],
    });
});

test.each([
  ['', 'there is no MOC in it'],
  ['3/1\n4/3072', 'line 2: HEALPix has no cell 4/3072'],
  ['30/1', 'HEALPix has no cell 30/1'],
  ['3/9-2', 'HEALPix has no cell 3/9-2'],
  ['ra,dec\n1,2', 'line 1: "ra" is no cell of a MOC'],
  ['1 2 3', '"1" is no cell of a MOC'],
  ['t61/1 s3/1', 'covers times'],
  ['[{"t": {"61": [1]}, "s": {"3": [1]}}]', 'covers times'],
  ['{"3": [1.5]}', "something other than a cell's number"],
  ['{"ra": 1}', '"ra" is no order'],
  ['{"3": [1', 'this is not JSON'],
  [file('multiorder.fits').subarray(0, 7000), 'It is cut off'],
  [file('multiorder.fits').subarray(0, 3000), 'It is cut off'],
  [gzipSync(file('multiorder.fits')).subarray(0, 500), 'gzip data is cut off'],
  [edited('multiorder.fits', "'C       '", "'G       '"), 'its COORDSYS is "G"'],
  [edited('16-bits.moc.fits', 'MOCORD_S= 5', 'MOCORD_S= 6'), 'MOCORD_S is 6, but ranges of its type end at order 5'],
  [edited('32-bits.moc.fits', "'1J'", "'1E'"), "a MOC's ranges are whole numbers"],
  [edited('multiorder.fits', "PIXTYPE = 'HEALPIX '", 'TSCAL2  = 0.0003    '), 'PROBDENSITY must be per steradian'],
  [edited('multiorder.fits', 'PROBDENSITY', 'TEMPERATURE'), 'neither a MOC, nor a multi-order map'],
  [readFileSync('test/fixtures/fits/types.fits'), 'neither a MOC, nor a multi-order map'],
])('a file that is no region is named (%#)', async (bytes, reason) => {
  await expect(readRegion('bad.moc', Buffer.from(bytes))).rejects.toThrow(new RegExp(`^bad.moc.*${reason}`));
});

test('a MOC has no credible levels, and a probability map no edge', async () => {
  const datasets = await datasetsOf({}, { moc: ASCII, gw: file('multiorder.fits') });
  await expect(valuesOf('sky:in-region($p/ra, $p/dec, "gw")', [], datasets)).rejects.toThrow(
    '"gw" is a probability map',
  );
  await expect(valuesOf('sky:credible-level($p/ra, $p/dec, "moc")', [], datasets)).rejects.toThrow('"moc" is a MOC');
});
