import { readFileSync } from 'node:fs';
import { createWriter, readRegion } from '#formats';
import { Catalog, Datasets, describeProblem, QueryRunner, requireDatasets } from '#operators';
import { layoutOf, type Query } from '#plan';
import { ndjson, plan, read } from '../engine/run-query.js';

export const FIXTURES = 'test/fixtures/sky';
/** From astropy, healpy and mocpy; see write.py. */
export const EXPECTED = JSON.parse(readFileSync(`${FIXTURES}/expected.json`, 'utf8'));
/** From astropy-healpix and mocpy; see write-healpix.py. */
export const HEALPIX: Record<'16-bits' | '32-bits', { inside: boolean }[]> & {
  levels: { level: number }[];
  squareDegrees: number;
  rings: { order: number; ring: number[]; nested: number[] }[];
} = JSON.parse(readFileSync(`${FIXTURES}/healpix.json`, 'utf8'));
export const MILLIARCSECOND = 1 / 3.6e6;

/** CSV, or objects. */
type Table = string | readonly object[];

function batchesOf(table: Table) {
  return typeof table === 'string' ? read(table, 'csv') : read(ndjson(table), 'ndjson');
}

export async function datasetsOf(catalogs: Record<string, Table> = {}, regions: Record<string, string | Buffer> = {}) {
  const entries = [];
  for (const [label, table] of Object.entries(catalogs)) {
    const catalog = new Catalog();
    // In pieces, as a large file comes.
    for (const batch of await batchesOf(table))
      for (let start = 0; start < batch.length; start += 97)
        catalog.add(
          batch.slice(start, Math.min(batch.length, start + 97)).locatedBy((row) => `row ${start + row + 1}`),
        );
    entries.push([{ kind: 'catalog', label }, catalog] as const);
  }
  for (const [label, file] of Object.entries(regions))
    entries.push([{ kind: 'region', label }, await readRegion(label, Buffer.from(file))] as const);
  return new Datasets(entries);
}

/** The results as NDJSON gives them, with bare values unwrapped. */
export async function ask(text: string | Query, items: Table, datasets = new Datasets([])) {
  const query = typeof text === 'string' ? plan(text) : text;
  requireDatasets(query, ({ kind, label }) => datasets[kind](label));
  const runner = new QueryRunner(query, undefined, undefined, () => datasets);
  const writer = createWriter('ndjson', layoutOf(query), { isLive: true });
  let lines = '';
  for (const batch of await batchesOf(items)) lines += writer.write(await runner.push(batch));
  lines += writer.write(await runner.end());
  const results = lines
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line));
  return {
    results: results.map((result) => ('value' in result ? result.value : result)),
    problems: runner.problems.list().map(describeProblem),
  };
}

/** What an expression gives for each item, which is `$p`. */
export async function valuesOf(expression: string, items: Table, datasets?: Datasets) {
  const { results, problems } = await ask(
    `for $p in stream("s") return <r><v>{${expression}}</v></r>`,
    items,
    datasets,
  );
  expect(problems).toEqual([]);
  return results.map(({ v }) => v);
}

const RADIAN = Math.PI / 180;

export function vectorOf(ra: number, dec: number) {
  return [
    Math.cos(dec * RADIAN) * Math.cos(ra * RADIAN),
    Math.cos(dec * RADIAN) * Math.sin(ra * RADIAN),
    Math.sin(dec * RADIAN),
  ];
}

/** From the chords to a point and to its antipode, which is not how the product does it. */
export function separation(a: { ra: number; dec: number }, b: { ra: number; dec: number }) {
  const p = vectorOf(a.ra, a.dec);
  const q = vectorOf(b.ra, b.dec);
  return (2 * Math.atan2(Math.hypot(...p.map((x, i) => x - q[i])), Math.hypot(...p.map((x, i) => x + q[i])))) / RADIAN;
}

/** A point up to about `reach` degrees from another, in any direction, also over a pole. */
export function jitter({ ra, dec }: { ra: number; dec: number }, reach: number, random: () => number) {
  const [x, y, z] = vectorOf(ra, dec).map((part) => part + (2 * random() - 1) * reach * RADIAN);
  return { ra: (Math.atan2(y, x) / RADIAN + 360) % 360, dec: Math.atan2(z, Math.hypot(x, y)) / RADIAN };
}

const CAP_EDGE = Math.asin(2 / 3) / RADIAN;

/** The poles, RA 0, and the corners and edges of HEALPix's faces. */
export const AWKWARD_PLACES = [0, 45, 90, 135, 180, 225, 270, 315].flatMap((ra) =>
  [90, 89.99, 70, CAP_EDGE, 20, 0].flatMap((dec) => [dec, -dec].map((own) => ({ ra, dec: own + 0 }))),
);
