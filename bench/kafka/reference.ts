import type { Photon } from './photons.js';
import { matches, type Query } from './queries.js';

/** Sums may be formed in any order. */
const TOLERANCE = 1e-12;

/** For each query, the numbers of the photons that pass. */
export function passing(queries: readonly Query[], photons: readonly Photon[]): number[][] {
  const byDegree = Array.from({ length: 361 }, (_, degree) =>
    [...queries.keys()].filter((query) => queries[query].box[0] <= degree + 1 && queries[query].box[1] >= degree),
  );
  const passed = queries.map((): number[] => []);
  photons.forEach((photon, number) => {
    for (const query of byDegree[Math.floor(photon.ra)])
      if (matches(queries[query], photon)) passed[query].push(number);
  });
  return passed;
}

/** The values of a query's results when these photons pass it once more, after `round` times. Windows go on between. */
export function resultsOf({ window, hasTime }: Query, passed: readonly Photon[], round: number): number[][] {
  if (!window)
    return passed.map(({ ra, dec, energy, time }) => (hasTime ? [ra, dec, energy, time] : [ra, dec, energy]));
  const means: number[][] = [];
  for (let end = window.size; end <= (round + 1) * passed.length; end += window.step) {
    if (end <= round * passed.length) continue;
    let sum = 0;
    for (let at = end - window.size; at < end; at++) sum += passed[at % passed.length].energy;
    means.push([sum / window.size]);
  }
  return means;
}

export function areClose(found: readonly number[][], expected: readonly number[][]): boolean {
  const isClose = (row: readonly number[], other: readonly number[]): boolean =>
    row.length === other.length && row.every((value, i) => Math.abs(value - other[i]) <= TOLERANCE * Math.abs(value));
  return found.length === expected.length && found.every((row, i) => isClose(row, expected[i]));
}
