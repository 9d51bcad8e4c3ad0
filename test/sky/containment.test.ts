import fc from 'fast-check';
import { covers, needOf, unite } from '#containment';
import { SieveRunner } from '#operators';
import { seededRandom } from '../../apps/cli/src/demo/photons.js';
import { ndjson, plan, read } from '../engine/run-query.js';
import { AWKWARD_PLACES, jitter } from './support.js';

const need = (test: string) => needOf(plan(`for $p in stream("s")[${test}] return ($p/ra, $p/dec, $p/en)`));
const cone = (ra: number, dec: number, radius: number) => `sky:in-cone(ra, dec, ${ra}, ${dec}, ${radius})`;
const VELA = 'ra >= 120 and ra <= 138 and dec >= -49 and dec <= -40';

test.each([
  [cone(130, -45, 1), cone(131, -45, 2), true],
  [cone(130, -45, 1), cone(132, -45, 2), false],
  [cone(359.5, 0, 1), cone(1, 0, 3), true],
  [cone(180, 89.5, 0.2), cone(0, 89.5, 1.3), true],
  [`${cone(130, -45, 1)} and en > 2`, 'sky:distance(130, -45, ra, dec) < 1.5', true],
  ['sky:distance(ra, dec, sky:ra("08:40:00"), sky:dec("-45:00:00")) <= 30 div 60', cone(130, -45, 1), true],
  [cone(130, -45, 1), 'sky:distance(ra, dec, 130, -45) < 1', false],
  [cone(130, -45, 1), 'sky:distance(ra, dec, 130, -45) > 2', false],
  [cone(130, -45, 1), 'sky:in-cone(en, dec, 130, -45, 2)', false],
  [cone(130, -45, 3), VELA, true],
  [cone(123.5, -45, 3), VELA, false],
  [cone(130, -45, 3), 'sky:in-box(ra, dec, 120, 138, -49, -40)', true],
  [cone(0, 0, 3), 'sky:in-box(ra, dec, 350, 10, -5, 5)', true],
  [cone(0, 0, 3), 'ra <= 10', false],
  [cone(10, 89, 2), 'sky:in-box(ra, dec, 0, 360, 86, 90)', true],
  [cone(10, 89, 2), 'sky:in-box(ra, dec, 300, 200, 86, 90)', false],
  ['sky:in-box(ra, dec, 125, 130, -45, -44)', VELA, true],
  ['sky:in-box(ra, dec, 359, 1, -1, 1)', cone(0, 0, 1.5), true],
  ['sky:in-box(ra, dec, 359, 1, -1, 1)', cone(0, 0, 1.4), false],
  ['sky:in-box(ra, dec, 1, 359, -1, 1)', cone(0, 0, 1.5), false],
  ['sky:in-region(ra, dec, "gw") and en > 1', 'en > 0', true],
])('%s can be answered from %s: %s', (narrow, wide, answer) => {
  expect(covers(need(wide), need(narrow))).toBe(answer);
});

test('a region, which may be replaced, narrows no flow', () => {
  expect(need('sky:in-region(ra, dec, "gw")').terms).toEqual([[]]);
});

function randomArea(near: { ra: number; dec: number }, size: number, random: () => number) {
  const { ra, dec } = jitter(near, size / 2, random);
  const radius = size * random() ** 2;
  const width = 2 * size * random();
  const kind = random();
  const south = Math.max(-90, dec - radius);
  const north = Math.min(90, dec + radius);
  if (kind < 0.5) return cone(ra, dec, radius);
  if (kind < 0.85) return `sky:in-box(ra, dec, ${ra - width}, ${ra + width}, ${south}, ${north})`;
  return `ra >= ${ra - width} and ra <= ${ra + width} and dec >= ${south} and dec <= ${north}`;
}

test('whenever an area is said to lie in another, or in the union of many, its points do', async () => {
  let claims = 0;
  const sizes = fc.constantFrom(0.001, 2, 30, 120);
  const property = fc.asyncProperty(
    fc.constantFrom(...AWKWARD_PLACES),
    sizes,
    fc.integer({ min: 1, max: 1e9 }),
    async (near, size, seed) => {
      const random = seededRandom(seed);
      const points = [
        near,
        { ...near, ra: 360 },
        ...Array.from({ length: 400 }, () => jitter(near, size * random(), random)),
      ];
      const [batch] = await read(ndjson(points), 'ndjson');
      const needs = Array.from({ length: 50 }, () => need(randomArea(near, size, random)));
      const sieves = [...needs, needs.reduce((a, b) => unite(a, b))];
      const passing = sieves.map((sieve) => new Set(new SieveRunner(sieve).select(batch)));
      for (const [i, narrow] of needs.entries()) {
        const wider = [...sieves.keys()].filter((j) => j !== i && covers(sieves[j], narrow));
        expect(wider).toContain(needs.length);
        expect(wider.filter((j) => [...passing[i]].some((row) => !passing[j].has(row)))).toEqual([]);
        claims += wider.length - 1;
      }
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 24 });
  expect(claims).toBeGreaterThan(1000);
});
