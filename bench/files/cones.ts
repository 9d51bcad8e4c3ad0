import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { seededRandom } from '../../apps/cli/src/demo/photons.js';
import { measure, summarize, type Measure } from '../measure.js';
import type { Row } from '../suite.js';
import { costChart } from './cost-chart.js';
import { writePhotons } from './photons.js';
import { ceilingRow } from './race.js';

const COUNTS = [1, 10, 100, 300, 1000, 3000, 10_000];
/** For each number of cones, the target: the most that they may take, as a multiple of the time of one. */
const TARGETS = new Map([
  [1000, 1.5],
  [10_000, 3],
]);
const ROUNDS = 3;
const RADIUS = 0.5;
const RADIAN = Math.PI / 180;
const CHART = 'docs/cost.svg';

interface Watch {
  readonly ra: number;
  readonly dec: number;
  readonly leastEnergy: number;
}

/** The cones are spread evenly over the sky. */
function generateWatches(count: number): Watch[] {
  const random = seededRandom(20_051);
  return Array.from({ length: count }, () => ({
    ra: Number((360 * random()).toFixed(4)),
    dec: Number((Math.asin(2 * random() - 1) / RADIAN).toFixed(4)),
    leastEnergy: Number((0.1 + 2 * random()).toFixed(2)),
  }));
}

function queryOf({ ra, dec, leastEnergy }: Watch): string {
  return `for $p in stream("photons")/photons/photon
let $sky := $p/coord/cel
where sky:in-cone($sky/ra, $sky/dec, ${ra}, ${dec}, ${RADIUS}) and $p/en >= ${leastEnergy}
return <photon>{$sky/ra} {$sky/dec} {$p/en} {$p/det-time}</photon>
`;
}

/** For each watch the times of its photons, by the haversine formula and with none of StarGlobe's code. */
function expectedTimes(photons: string, watches: readonly Watch[]): string[][] {
  const times = watches.map((): string[] => []);
  const byDegree = Array.from({ length: 182 }, (): number[] => []);
  watches.forEach(({ dec }, n) => [0, 1].forEach((up) => byDegree[Math.floor(dec + 91 - RADIUS) + up]?.push(n)));
  const haversine = (degrees: number): number => Math.sin((degrees * RADIAN) / 2) ** 2;
  for (const found of readFileSync(photons, 'latin1').matchAll(
    /<ra>(.*?)<.*?<dec>(.*?)<.*?<en>(.*?)<.*?time>(.*?)</g,
  )) {
    const [ra, dec, energy] = found.slice(1, 4).map(Number);
    for (const n of byDegree[Math.floor(dec + 91)]) {
      const watch = watches[n];
      if (energy < watch.leastEnergy || Math.abs(dec - watch.dec) > 2 * RADIUS) continue;
      const apart =
        haversine(dec - watch.dec) + Math.cos(dec * RADIAN) * Math.cos(watch.dec * RADIAN) * haversine(ra - watch.ra);
      if (apart <= haversine(RADIUS)) times[n].push(found[4]);
    }
  }
  return times;
}

export async function cones(folder: string): Promise<Row[]> {
  const photons = await writePhotons(folder);
  const watches = generateWatches(Math.max(...COUNTS));
  const expected = expectedTimes(photons, watches);
  for (const count of COUNTS) {
    mkdirSync(join(folder, `${count}`));
    watches.slice(0, count).forEach((watch, n) => writeFileSync(join(folder, `${count}`, `${n}.xq`), queryOf(watch)));
  }
  const once = (count: number, round: number): Measure => {
    const out = join(folder, `results-${count}-${round}`);
    const args = ['bin/starglobe.js', 'run', join(folder, `${count}`), '--stream', `photons=${photons}`, '--out', out];
    const measured = measure(args, join(folder, 'printed'));
    for (let n = 0; n < count; n++) {
      const times = readFileSync(join(out, `${n}.xml`), 'latin1').match(/(?<=<det-time>)[^<]+/g) ?? [];
      if (times.join() !== expected[n].join())
        throw new Error(`cone ${n} of ${count} has other photons than it should`);
    }
    return measured;
  };
  const rounds = Array.from({ length: ROUNDS }, (_, round) => COUNTS.map((count) => once(count, round)));
  const measures = COUNTS.map((count, i) =>
    summarize(
      `${count} cones`,
      rounds.map((round) => round[i]),
    ),
  );
  const ratios = measures.map(({ seconds }) => seconds / measures[0].seconds);
  writeFileSync(CHART, costChart(COUNTS.map((count, i) => [count, ratios[i]])));
  const rows = [...TARGETS].map(([count, times]) => {
    const at = COUNTS.indexOf(count);
    const results = expected.slice(0, count).flat().length;
    return {
      work: `\`run\`, a million photons, ${count.toLocaleString('en')} cones with ${results.toLocaleString('en')} results`,
      figure: `${ratios[at].toFixed(1)} times the time of one: ${measures[at].seconds.toFixed(2)} s against ${measures[0].seconds.toFixed(2)} s`,
      target: { claim: `at most ${times} times`, isMet: ratios[at] <= times },
    };
  });
  const queryFiles = watches.map((_, n) => join(folder, `${watches.length}`, `${n}.xq`));
  return [...rows, ceilingRow(measures[measures.length - 1].seconds, [photons, ...queryFiles], folder)];
}
