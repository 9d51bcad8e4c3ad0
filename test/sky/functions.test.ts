import { seededRandom } from '../../apps/cli/src/demo/photons.js';
import { pixelAt } from '../../libs/sky/src/healpix/healpix.js';
import { plan, refusal } from '../engine/run-query.js';
import { ask, AWKWARD_PLACES, EXPECTED, jitter, MILLIARCSECOND, separation, valuesOf, vectorOf } from './support.js';

const MICROARCSECOND = MILLIARCSECOND / 1000;
const DAY_SECONDS = 86_400;
const worst = (errors: number[]) => Math.max(...errors.map(Math.abs));

test("distances are astropy's, from a milliarcsecond to the antipode", async () => {
  const found = await valuesOf('sky:distance($p/ra1, $p/dec1, $p/ra2, $p/dec2)', EXPECTED.pairs);
  expect(worst(found.map((value, i) => value - EXPECTED.pairs[i].distance))).toBeLessThan(MICROARCSECOND / 100);
});

test("position angles are astropy's, as far as the distance lets them be known", async () => {
  const found = await valuesOf('sky:position-angle($p/ra1, $p/dec1, $p/ra2, $p/dec2)', EXPECTED.pairs);
  const sideways = found.map((value, i) => {
    const { angle, distance } = EXPECTED.pairs[i];
    return (((value - angle + 540) % 360) - 180) * Math.sin((distance * Math.PI) / 180);
  });
  expect(worst(sideways)).toBeLessThan(MICROARCSECOND / 100);
  expect(await valuesOf('sky:position-angle(10, 0, $p/ra, $p/dec)', 'ra,dec\n10,1\n11,0\n10,-1\n9,0')).toEqual([
    0, 90, 180, 270,
  ]);
});

test.each([
  ['sky:galactic-l($p/ra, $p/dec)', 'sky:galactic-b($p/ra, $p/dec)', 'l', 'b'],
  ['sky:ecliptic-lon($p/ra, $p/dec)', 'sky:ecliptic-lat($p/ra, $p/dec)', 'lon', 'lat'],
  ['sky:ra-from-galactic($p/l, $p/b)', 'sky:dec-from-galactic($p/l, $p/b)', 'ra', 'dec'],
  ['sky:ra-from-ecliptic($p/lon, $p/lat)', 'sky:dec-from-ecliptic($p/lon, $p/lat)', 'ra', 'dec'],
])("%s is astropy's", async (first, second, lon, lat) => {
  const found = await valuesOf(`<ra>{${first}}</ra>, <dec>{${second}}</dec>`, EXPECTED.frames);
  const errors = found.map((point, i) =>
    separation(point, { ra: EXPECTED.frames[i][lon], dec: EXPECTED.frames[i][lat] }),
  );
  expect(worst(errors)).toBeLessThan(MICROARCSECOND);
});

test.each([
  ['for $p in stream("s") return sky:altitude($p/ra, $p/dec, $p/mjd, $p/lon, $p/lat)', 15],
  ['SELECT sky_altitude(ra, dec, mjd, lon, lat) AS value FROM s', 15],
  ['SELECT sky_altitude(ra, dec, ut1, lon, lat) AS value FROM s', 1.5],
])("%s is astropy's to %d arcseconds", async (query, arcseconds) => {
  const { results } = await ask(query, EXPECTED.altitudes);
  expect(results).toHaveLength(60);
  expect(3600 * worst(results.map((value, i) => value - EXPECTED.altitudes[i].altitude))).toBeLessThan(arcseconds);
});

test('an altitude needs a Modified Julian Date, and a latitude after the longitude', async () => {
  const query = (site: string) => `for $p in stream("s") return sky:altitude(10, 20, $p/t, ${site})`;
  expect(refusal(() => plan(query('19.8, -155.5')))).toMatch(/a latitude is from -90° to 90°/);
  expect(await ask(query('-155.5, 19.8'), [{ t: 2460371.25 }, { t: null }])).toEqual({
    results: [],
    problems: [expect.stringContaining('(1 item: the time is a Modified Julian Date')],
  });
});

test("HEALPix pixels are healpy's", () => {
  expect(EXPECTED.pixels.map(({ ra, dec }) => String(pixelAt(ra, dec) >> 10n))).toEqual(
    EXPECTED.pixels.map(({ pixel }) => pixel),
  );
});

test.each([
  [
    'sky:in-cone($p/ra, $p/dec, 0, 0, 1 div 3600)',
    '0,0\n0.0002,0\n359.9998,0\n360,0\n0.0003,0\n,\n0,\n180,0',
    '1 2 3 4',
  ],
  ['sky:in-cone($p/ra, $p/dec, 359.99, 0, 0.05)', '0.01,0\n0.05,0', '1'],
  ['sky:in-cone($p/ra, $p/dec, 10, 80, 1)', '14,80\n16,80\n10,81', '1 3'],
  ['sky:in-cone($p/ra, $p/dec, 0, 89.9, 0.3)', '180,89.9\n180,89.7\n77,90', '1 3'],
  ['sky:in-cone($p/ra, $p/dec, 10, 10, 180)', '190,-10', '1'],
  ['sky:in-box($p/ra, $p/dec, 120, 138, -49, -40)', '120,-49\n138,-40\n119.9,-45\n130,-39.9', '1 2'],
  ['sky:in-box($p/ra, $p/dec, 350, 10, -5, 5)', '0,0\n355,0\n10,5\n180,0\n11,0', '1 2 3'],
  ['sky:in-box($p/ra, $p/dec, -10, 10, -5, 5)', '0,0\n355,0\n10,5\n180,0\n11,0', '1 2 3'],
  ['sky:in-box($p/ra, $p/dec, 350, 360, -5, 5)', '0,0\n355,0\n360,0\n1,0', '1 2 3'],
  ['sky:in-box($p/ra, $p/dec, 0, 360, 80, 90)', '0,85\n200,90\n360,80\n1,79', '1 2 3'],
  ['sky:in-polygon($p/ra, $p/dec, 0, 80, 120, 80, 240, 80)', '33,90\n60,84\n60,86\n0,-90', '1 3'],
  [
    'sky:in-polygon($p/ra, $p/dec, (358, 0, 2, 0, 2, 4, 0, 1, 358, 4))',
    '0,0.5\n0,2\n1.9,3\n358.1,3\n180,-0.5',
    '1 3 4',
  ],
])('%s', async (test, points, inside) => {
  const items = `n,ra,dec\n${points
    .split('\n')
    .map((point, i) => `${i + 1},${point}`)
    .join('\n')}`;
  const { results, problems } = await ask(`for $p in stream("s") where ${test} return data($p/n)`, items);
  expect({ inside: results.join(' '), problems }).toEqual({ inside, problems: [] });
});

test('a triangle of any size holds the points that are on the inner side of all its edges, in either order', async () => {
  const random = seededRandom(1);
  const side = (...[a, b, c]: { ra: number; dec: number }[]) => {
    const [p, q, r] = [a, b, c].map(({ ra, dec }) => vectorOf(ra, dec));
    const [u, v] = [q, r].map((corner) => corner.map((part, i) => part - p[i]));
    return Math.sign(
      p.reduce((sum, x, i) => sum + x * (u[(i + 1) % 3] * v[(i + 2) % 3] - u[(i + 2) % 3] * v[(i + 1) % 3]), 0),
    );
  };
  const cases = AWKWARD_PLACES.flatMap((place) =>
    [10 * MILLIARCSECOND, 0.01, 30, 500].flatMap((size) =>
      [0.3, 1].map((share) => {
        const [a, b, c] = [0, 1, 2].map(() => jitter(place, size, random));
        return { a, b, c, ...jitter(place, share * size, random) };
      }),
    ),
  );
  const expected = cases.map(({ a, b, c, ...p }) =>
    [side(p, a, b), side(p, b, c), side(p, c, a)].every((own) => own === side(a, b, c)),
  );
  expect(await valuesOf('sky:in-polygon($p/ra, $p/dec, $p/a/*, $p/b/*, $p/c/*)', cases)).toEqual(expected);
  expect(expected.filter(Boolean).length).toBeGreaterThan(50);
});

test.each([
  ['ra', '12:30:36', 187.65],
  ['ra', '12 30 36.0', 187.65],
  ['ra', ' 12h 30m 36.0s ', 187.65],
  ['ra', '12H30M36S', 187.65],
  ['ra', '12h30m36s.0', 187.65],
  ['ra', '12 30.6', 187.65],
  ['ra', '12:30:36,0', 187.65],
  ['ra', '12.51h', 187.65],
  ['ra', '187.65', 187.65],
  ['ra', '187d39m', 187.65],
  ['ra', '00:00:00', 0],
  ['dec', '-00:30:00', -0.5],
  ['dec', '−00 30 00', -0.5],
  ['dec', '- 0 30', -0.5],
  ['dec', '+45° 13′ 48″', 45.23],
  ['dec', `-45d13'48"`, -45.23],
  ['dec', "45°13'48''", 45.23],
  ['dec', '-45.23', -45.23],
  ['dec', '+90:00:00', 90],
])('sky:%s("%s") is %d', async (name, text, degrees) => {
  const [found] = await valuesOf(`sky:${name}($p/text)`, [{ text }]);
  expect(found).toBeCloseTo(degrees, 12);
});

test.each([
  ['sky:ra', ['24:00:01', '12:60:01', '12:30:61', '-01:00:00', '12.5:30', '123036', '187:39:00', 'noon', '1:2:3:4']],
  ['sky:dec', ['+90:00:01', '-91', '12h30m', '--1:30', '-10 20 30 S', '1,2,3']],
  [
    'time:mjd',
    [
      '01/02/2024',
      '2023-02-29',
      '2024-13-01',
      '2024-03-01T24:00:01',
      '2024-03-01T23:59:60',
      '60370.5',
      '2024-03-01T10:00+15',
      '2024-03-01 10:00 CET',
    ],
  ],
])('%s reports what it cannot read for sure', async (name, texts) => {
  const { results, problems } = await ask(
    `for $p in stream("s") return ${name}($p/text)`,
    [...texts, '', null].map((text) => ({ text })),
  );
  expect(results).toEqual([]);
  expect(problems).toEqual([expect.stringContaining(`(${texts.length} items, the first: "${texts[0]}" is no `)]);
});

test('a position that is off the sky is named, in a query and in the data', async () => {
  const where = (test: string) => `for $p in stream("s")\nwhere ${test} return data($p/n)`;
  expect(refusal(() => plan(where('sky:in-cone($p/ra, $p/dec, 10, 95, 1)')))).toBe(
    "2:7 This call can't work: a declination is from -90° to 90°, and this is 95°.",
  );
  expect(refusal(() => plan(where('sky:in-box($p/ra, $p/dec, 1, 2, -40, -49)')))).toMatch(/southern declination first/);
  expect(refusal(() => plan(where('sky:in-cone($p/ra, $p/dec, 1, 2, -1)')))).toMatch(/a radius is/);
  expect(refusal(() => plan(where('sky:in-polygon($p/ra, $p/dec, 1, 2, 3, 4)')))).toMatch(/three or more corners/);
  expect(refusal(() => plan(where('sky:in-region($p/ra, $p/dec, $p/name)')))).toMatch(/name in quotes/);
  expect(refusal(() => plan(where('distance(1, 2, 3, 4)')))).toMatch(/Did you mean "sky:distance"/);
  expect(await ask(where('sky:distance($p/ra, $p/dec, 81, 85) < 20'), 'n,ra,dec\n1,81,95\n2,81,85\n3,-999,85')).toEqual(
    {
      results: [2],
      problems: [
        expect.stringContaining(
          '(2 items, the first: a declination is from -90° to 90°, and this is 95°, at input, line 2)',
        ),
      ],
    },
  );
});

test.each([
  ['time:mjd($p/iso)', 'utc'],
  ['time:utc-to-tai($p/utc)', 'tai'],
  ['time:tai-to-utc($p/tai)', 'utc'],
])("%s is astropy's around every leap second", async (call, scale) => {
  const found = await valuesOf(call, EXPECTED.times);
  expect(worst(found.map((mjd, i) => (mjd - EXPECTED.times[i][scale]) * DAY_SECONDS))).toBeLessThan(2e-6);
});

test("time:iso writes astropy's times back", async () => {
  expect(await valuesOf('time:iso($p/utc)', EXPECTED.times)).toEqual(EXPECTED.times.map(({ iso }) => `${iso}Z`));
});

test('a time is the same however its date and zone are spelt', async () => {
  const spellings = [
    '2024-03-01T18:00:00Z',
    '2024-03-01 18:00',
    '2024/3/1 18:00:00,000 UTC',
    '20240301T180000',
    '2024-03-02T03:30+09:30',
    '2024-03-01t10:00:00-0800',
    '2024-03-01.75',
    '2024-03-01T18:00:00UTC+0000',
  ];
  expect(
    await valuesOf(
      'time:mjd($p/text)',
      spellings.map((text) => ({ text })),
    ),
  ).toEqual(spellings.map(() => 60370.75));
});

test("one instant, in Rubin's TAI and in ZTF's Julian Date, is within 10 s only once converted", async () => {
  const instant = [{ tai: 60370.75 + 37 / DAY_SECONDS, jd: 2460371.25 }];
  const isNear = (mjd: string) => `abs(${mjd} - time:jd-to-mjd($p/jd)) * 86400 < 10`;
  expect(await valuesOf(isNear('$p/tai'), instant)).toEqual([false]);
  expect(await valuesOf(isNear('time:tai-to-utc($p/tai)'), instant)).toEqual([true]);
  expect((await ask('for $p in stream("s") return time:utc-to-tai($p/jd)', instant)).problems).toEqual([
    expect.stringContaining('time:jd-to-mjd'),
  ]);
});
