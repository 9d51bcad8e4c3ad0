import fc from 'fast-check';
import { printPlan } from '#plan';
import { PositionIndex } from '#sky';
import { seededRandom } from '../../apps/cli/src/demo/photons.js';
import { plan, refusal } from '../engine/run-query.js';
import { ask, AWKWARD_PLACES, datasetsOf, jitter, MILLIARCSECOND, separation } from './support.js';

const place = fc.oneof(
  { arbitrary: fc.constantFrom(...AWKWARD_PLACES), weight: 3 },
  {
    arbitrary: fc.record({
      ra: fc.nat(359_999).map((n) => n / 1000),
      dec: fc.integer({ min: -90_000, max: 90_000 }).map((n) => n / 1000),
    }),
    weight: 1,
  },
);
const DISTANCE = 'sky:distance($s/ra, $s/dec, $c/ra, $c/dec)';
const pairsWhere = (test: string) =>
  `for $s in stream("s"), $c in catalog("c") let $d := ${DISTANCE} where ${test} return concat($s/id, "-", $c/id)`;
const usesIndex = (query: string) => printPlan(plan(query).plan).join().includes('by its index');

test('the index finds what brute force does, from a milliarcsecond to the whole sky, at the poles and across RA 0', async () => {
  let matches = 0;
  const radius = fc
    .noBias(fc.integer({ min: 0, max: 1000 }))
    .map((n) => MILLIARCSECOND * (180 / MILLIARCSECOND) ** (n / 1000));
  const property = fc.asyncProperty(place, radius, fc.integer({ min: 1, max: 1e9 }), async (near, reach, seed) => {
    const random = seededRandom(seed);
    const rows = Array.from({ length: 150 }, () => jitter(near, 2 * reach, random));
    const columns = ['ra', 'dec'].map((name) => Float64Array.from(rows, (row) => row[name]));
    const index = await PositionIndex.of(Int32Array.from(rows.keys()), columns[0], columns[1]);
    for (const centre of [near, ...rows.slice(0, 5)]) {
      const found: number[] = [];
      index.search(centre.ra, centre.dec, reach, found);
      const gaps = rows.map((row) => separation(centre, row) - reach);
      expect([...gaps.keys()].filter((row) => gaps[row] <= 0 && !found.includes(row))).toEqual([]);
      expect(found.filter((row, i) => gaps[row] > 1e-4 * reach + 1e-10 || found.indexOf(row) !== i)).toEqual([]);
      matches += found.length;
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 800 });
  expect(matches).toBeGreaterThan(20_000);
});

const hypot = (a, b) => Math.sqrt(a * a + b * b);
/** Each test, and what it means. An error of null is missing. */
const RADII: [string, (d: number, s: number, c: number) => boolean][] = [
  ['$d <= 1 div 3600', (d) => d <= 1 / 3600],
  ['2 > $d * 3600', (d) => d * 3600 < 2],
  ['sky:in-cone($c/ra, $c/dec, $s/ra, $s/dec, 0.0004)', (d) => d <= 0.0004],
  ['$s/id != 3 and $c/id != 5 and 3600 * $d <= $c/err', (d, _, c) => d * 3600 <= c],
  ['$d <= $s/err div 3600', (d, s) => d <= s / 3600],
  ['$d * 3600 <= $s/err + $c/err', (d, s, c) => d * 3600 <= s + c],
  ['$d * 3600 - $c/err <= 1 - $s/err', (d, s, c) => d * 3600 - c <= 1 - s],
  ['$d * 3600 <= 2 * math:sqrt($s/err * $s/err + math:pow($c/err, 2))', (d, s, c) => d * 3600 <= 2 * hypot(s, c)],
  ['$d * 3600 div math:sqrt($s/err * $s/err + $c/err * $c/err) < 2', (d, s, c) => (d * 3600) / hypot(s, c) < 2],
  ['$d * 3600 div $c/err < 2', (d, _, c) => (d * 3600) / c < 2],
  ['$d * 3600 * $c/err < $s/err', (d, s, c) => d * 3600 * c < s],
  ['$d * 3600 < max(($s/err, $c/err))', (d, s, c) => [s, c].some((error) => d * 3600 < error)],
  ['$d * 3600 < (if ($c/err < 1) then $s/err else $c/err)', (d, s, c) => d * 3600 < (c < 1 ? s : c)],
  ['$d * 3600 < floor($s/err + $c/err)', (d, s, c) => d * 3600 < Math.floor(s + c)],
];

test.each(RADII)('a cross-match where %s is a nested loop, in its order', async (where, holds) => {
  expect(usesIndex(pairsWhere(where))).toBe(true);
  let matches = 0;
  const property = fc.asyncProperty(place, fc.integer({ min: 1, max: 1e9 }), async (near, seed) => {
    const random = seededRandom(seed);
    const errorOf = (draw: number) =>
      draw < 0.06 ? null : draw < 0.1 ? 0 : draw < 0.14 ? -1.5 : 0.03 * 1000 ** random();
    const table = (length: number) =>
      Array.from({ length }, (_, id) => ({
        id,
        ...jitter(near, (random() < 0.7 ? 3 : 40) / 3600, random),
        err: errorOf(random()),
      }));
    const items = table(12);
    const rows = table(110);
    const isLeftOut = (s, c) => where.includes('id') && (s.id === 3 || c.id === 5);
    const expected = items.flatMap((s) =>
      rows
        .filter((c) => !isLeftOut(s, c) && holds(separation(s, c), s.err ?? NaN, c.err ?? NaN))
        .map((c) => `${s.id}-${c.id}`),
    );
    expect(await ask(pairsWhere(where), items, await datasetsOf({ c: rows }))).toEqual({
      results: expected,
      problems: [],
    });
    matches += expected.length;
  });
  await fc.assert(property, { seed: 2, numRuns: 10 });
  expect(matches).toBeGreaterThan(100);
});

test('the cone (200.67, 50.4, 10°) has the rows of brute force', async () => {
  const random = seededRandom(3);
  const centre = { id: 0, ra: 200.67, dec: 50.4 };
  const rows = Array.from({ length: 3000 }, (_, id) => ({ id, ...jitter(centre, 20, random) }));
  const { results } = await ask(pairsWhere('$d <= 10'), [centre], await datasetsOf({ c: rows }));
  expect(results).toEqual(rows.filter((row) => separation(row, centre) <= 10).map(({ id }) => `0-${id}`));
  expect(results.length).toBeGreaterThan(300);
});

const WATCHLIST =
  'id,ra,dec,radius,mag\nA,150,2.000833,1,9\nB,150,2.002778,30,\nC,150,1.998,30,12\nO,0,0,1,5\nnowhere,,,5,1';
const ITEMS = 'id,ra,dec\np,150,2\nq,,\nr,359.9999,0\nlone,10,10';
const NEAR = `for $c in catalog("c") let $d := ${DISTANCE} where $d <= 0.01`;

test.each([
  ['each row has its own radius', pairsWhere('$d <= $c/radius div 3600'), 'p-B p-C r-O'],
  [
    'the best match',
    `for $s in stream("s"), $b in head(${NEAR} order by $d return $c) return concat($s/id, "-", $b/id)`,
    'p-A r-O',
  ],
  [
    'by another key, with missing ones last',
    `for $s in stream("s") return (${NEAR} order by $c/mag descending return data($c/id))`,
    'C A B O',
  ],
  [
    'by two keys',
    `for $s in stream("s") return (${NEAR} order by $c/radius descending, $d ascending return data($c/id))`,
    'C B A O',
  ],
  [
    'only items without a match',
    `for $s in stream("s") where not(some $c in catalog("c") satisfies ${DISTANCE} <= 0.01) return data($s/id)`,
    'q lone',
  ],
  ['the same with empty()', `for $s in stream("s") where empty(${NEAR} return $c) return data($s/id)`, 'q lone'],
  [
    'in a predicate',
    'for $s in stream("s") return count(catalog("c")[mag > 1][sky:distance(ra, dec, $s/ra, $s/dec) < 0.01])',
    '2 0 1 0',
  ],
  ['after a predicate', pairsWhere('$d < 0.01').replace('catalog("c")', 'catalog("c")[mag > 6]'), 'p-A p-C'],
  [
    'against two catalogues',
    `for $s in stream("s"), $c in catalog("c"), $e in catalog("c") where ${DISTANCE} < 0.001 and sky:distance($e/ra, $e/dec, $c/ra, $c/dec) < 0.002 return concat($c/id, $e/id)`,
    'AA AB OO',
  ],
  ['in a window', `for $w in stream("s") |count 2| return sum(for $s in $w return count(${NEAR} return $c))`, '3 1'],
])('%s', async (_, query, expected) => {
  const { results, problems } = await ask(query, ITEMS, await datasetsOf({ c: WATCHLIST }));
  expect({ results: results.join(' '), problems }).toEqual({ results: expected, problems: [] });
  expect(printPlan(plan(query).plan).join()).not.toMatch(/catalog\("c"\)(?! \(: by its index)/);
});

test.each([
  [`for $s in stream("s"), $c at $i in catalog("c") where ${DISTANCE} < 0.001 return $i`, '1 4'],
  [pairsWhere('$d < 0.01').replace('catalog("c")', 'catalog("c")[2]'), 'p-B'],
  [pairsWhere('$d > 150 or $d < 0.001'), 'p-A r-O'],
  [pairsWhere('$d * -1 < -149.9'), 'p-O r-A r-B r-C'],
])('%s gets no index, which would change its answer', async (query, expected) => {
  expect((await ask(query, ITEMS, await datasetsOf({ c: WATCHLIST }))).results.join(' ')).toBe(expected);
});

test("tests of the item alone become the stream's filter", () => {
  expect(printPlan(plan(pairsWhere('$d < 1 and $s/mag < 18')).plan)[1]).toBe('filter mag < 18');
});

test('sexagesimal catalogues are indexed too, and bad positions on either side are named once', async () => {
  const datasets = await datasetsOf({ c: 'id,ra,dec\nA,10:00:00,-00:30:00\nB,10:00:00,-95:00:00' });
  const query = pairsWhere('$d < 0.001').replace('$c/ra, $c/dec', 'sky:ra($c/ra), sky:dec($c/dec)');
  expect(await ask(query, 'id,ra,dec\np,150,-0.5\nq,150,91\nr,150,-0.5', datasets)).toEqual({
    results: ['p-A', 'r-A'],
    problems: [
      '(ra, dec) is no position, and matches nothing (1 item: a declination is from -90° to 90°, and this is 91°, at input, line 3)',
      expect.stringMatching(
        /^in the catalogue "c", sky:dec\(dec\) failed .*1 item: "-95:00:00" is no declination.*row 2\)$/,
      ),
    ],
  });
});

test('a crowded field may take more steps than other queries get for a batch', async () => {
  const spots = (length: number) => Array.from({ length }, (_, id) => ({ id, ra: 1, dec: id / 1e6 }));
  const long = Array.from({ length: 300 }, (_, i) => `$c/id = ${i}`).join(' or ');
  const query = `for $s in stream("s") return count(${NEAR} and ($c/ra = 1 or ${long}) return $c)`;
  const { results } = await ask(query, spots(600), await datasetsOf({ c: spots(50) }));
  expect(results).toEqual(Array(600).fill(50));
});

test('a misspelt column, and an "order by" that cannot work, are refused', async () => {
  const datasets = await datasetsOf({ c: WATCHLIST });
  await expect(ask(pairsWhere('$d < $c/Radius'), ITEMS, datasets)).rejects.toThrow(
    'There is no "Radius" in "c". Did you mean "radius"?',
  );
  const best = `for $s in stream("s") return head(${NEAR} order by $d return $c)/name`;
  await expect(ask(best, ITEMS, datasets)).rejects.toThrow('There is no "name" in "c".');
  expect(refusal(() => plan('for $s in stream("s") order by $s/a return $s'))).toMatch(
    /^1:23 Results come in the order of the stream/,
  );
  expect(
    refusal(() => plan('for $s in stream("s") return (for $a in $s/a, $b in $s/b order by $b return $a)')),
  ).toMatch(/one "for"/);
  expect(refusal(() => plan('for $s in stream("s") return catalog($s/name)'))).toMatch(/name in quotes/);
});
