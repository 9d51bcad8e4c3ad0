import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { seededRandom } from '../apps/cli/src/demo/photons.js';
import { measure, secondsOf, summarize } from './measure.js';
import { judge, machine } from './report.js';

const ROWS = 1_000_000;
const ROUNDS = 3;
const RADIUS_ARCSEC = 2;
const TARGETS = { speedUp: 2, megabytes: 500 };
const DEGREES = 180 / Math.PI;

const QUERY = `
  for $s in stream("items"), $c in catalog("stars")
  let $d := sky:distance($s/ra, $s/dec, $c/ra, $c/dec) * 3600
  where $d <= ${RADIUS_ARCSEC}
  return <pair><item>{data($s/id)}</item><star>{data($c/id)}</star><arcsec>{$d}</arcsec></pair>`;

type Position = readonly [ra: number, dec: number];

/** Half of the stars are all over the sky, and half in a field of 100 square degrees. Four items in five lie near a star. */
function writeTables(starsPath: string, itemsPath: string): void {
  const random = seededRandom(1);
  const anywhere = (): Position =>
    random() < 0.5
      ? [360 * random(), Math.asin(2 * random() - 1) * DEGREES]
      : [(355 + 10 * random()) % 360, 10 * random() - 5];
  const near = ([ra, dec]: Position): Position => {
    const [north, east] = [random(), random()].map((share) => ((2 * share - 1) * RADIUS_ARCSEC) / 3600);
    return [(ra + 360 + east / Math.cos(dec / DEGREES)) % 360, Math.max(-90, Math.min(90, dec + north))];
  };
  const stars = Array.from({ length: ROWS }, anywhere);
  const items = stars.map(() => (random() < 0.8 ? near(stars[Math.floor(ROWS * random())]) : anywhere()));
  const csvOf = (rows: readonly Position[]): string =>
    `id,ra,dec\n${rows.map(([ra, dec], id) => `${id},${ra.toFixed(8)},${dec.toFixed(8)}\n`).join('')}`;
  writeFileSync(starsPath, csvOf(stars));
  writeFileSync(itemsPath, csvOf(items));
}

function pairsIn(path: string, columns: readonly string[]): string[] {
  const [header, ...rows] = readFileSync(path, 'utf8').trim().split('\n');
  const places = columns.map((column) => header.split(',').indexOf(column));
  return rows.map((row) => places.map((place) => row.split(',')[place]).join()).sort();
}

function main(folder: string): void {
  const [stars, items, ours, theirs] = ['stars', 'items', 'starglobe', 'stilts'].map((name) =>
    join(folder, `${name}.csv`),
  );
  console.log(`A million items against a million stars, in alternating runs. ${machine()}`);
  writeTables(stars, items);
  const run = ['run', '-e', QUERY, '--stream', `items=${items}`, '--catalog', `stars=${stars}`, '--format', 'csv'];
  const match = ['tskymatch2', `in1=${items}`, `in2=${stars}`, 'ifmt1=csv', 'ifmt2=csv', `out=${theirs}`, 'ofmt=csv'];
  const options = ['ra1=ra', 'dec1=dec', 'ra2=ra', 'dec2=dec', `error=${RADIUS_ARCSEC}`, 'find=all', 'join=1and2'];
  const rounds = Array.from({ length: ROUNDS }, () => ({
    stilts: secondsOf('stilts', [...match, ...options]),
    starglobe: measure(['bin/starglobe.js', ...run], ours),
  }));
  const baseline = Math.min(...rounds.map(({ stilts }) => stilts));
  console.log(`${'stilts tskymatch2'.padEnd(26)}best ${baseline.toFixed(2)} s`);
  const { seconds } = summarize(
    'StarGlobe',
    rounds.map(({ starglobe }) => starglobe),
  );
  const megabytes = Math.max(...rounds.map(({ starglobe }) => starglobe.megabytes));
  const found = pairsIn(ours, ['item', 'star']);
  const expected = pairsIn(theirs, ['id_1', 'id_2']);
  judge(`the same pairs: ${found.length}, and ${expected.length} from STILTS`, found.join() === expected.join());
  judge(
    `${(baseline / seconds).toFixed(1)} times as fast, best against best (at least ${TARGETS.speedUp})`,
    baseline / seconds >= TARGETS.speedUp,
  );
  judge(`${megabytes.toFixed(0)} MB in the largest run (at most ${TARGETS.megabytes})`, megabytes <= TARGETS.megabytes);
}

const folder = mkdtempSync(join(tmpdir(), 'starglobe-bench-'));
try {
  main(folder);
} finally {
  rmSync(folder, { recursive: true });
}
