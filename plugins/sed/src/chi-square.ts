import type { Point } from './photometry.js';

export interface Scaled {
  readonly scale: number;
  readonly chiSquare: number;
}

export type Range = readonly [lowest: number, highest: number];

const GRID_STEPS = 8;
/** Each narrows the interval to 0.618 of itself, so that it ends at a millionth of the range. */
const GOLDEN_STEPS = 26;
const GOLDEN = (Math.sqrt(5) - 1) / 2;

/** The multiple of a spectrum that fits best. It is never negative, since no source is. */
export function fitScale(points: readonly Point[], spectrum: (wavelength: number) => number): Scaled {
  const model = points.map(({ wavelength, error }) => spectrum(wavelength) / error);
  // Far out on Wien's tail, the squares would underflow.
  const norm = Math.hypot(...model);
  let projection = 0;
  for (let i = 0; norm > 0 && i < points.length; i++) {
    model[i] /= norm;
    projection += (model[i] * points[i].flux) / points[i].error;
  }
  projection = Math.max(0, projection);
  let chiSquare = 0;
  for (let i = 0; i < points.length; i++) chiSquare += (points[i].flux / points[i].error - projection * model[i]) ** 2;
  return { scale: projection && projection / norm, chiSquare };
}

/** Where a cost is lowest: on a grid first, since it may have several dips, and then by golden sections. */
export function minimize(cost: (value: number) => number, [lowest, highest]: Range): number {
  const grid = Array.from({ length: GRID_STEPS + 1 }, (_, i) => lowest + ((highest - lowest) * i) / GRID_STEPS);
  const costs = grid.map(cost);
  const best = costs.indexOf(Math.min(...costs));
  let [low, high] = [grid[Math.max(0, best - 1)], grid[Math.min(GRID_STEPS, best + 1)]];
  let inner = low + GOLDEN * (high - low);
  let innerCost = cost(inner);
  // The two ends swap as needed, so that `inner` is always the section nearer to `high`.
  for (let step = 0; step < GOLDEN_STEPS; step++) {
    const probe = high - GOLDEN * (high - low);
    const probeCost = cost(probe);
    if (probeCost < innerCost) [high, inner, innerCost] = [inner, probe, probeCost];
    else [low, high] = [high, probe];
  }
  return innerCost < costs[best] ? inner : grid[best];
}

/** The chance of a chi-square at least this high, if the model and the errors are right. It is good to 1e-12. */
export function tailProbability(chiSquare: number, dof: number): number {
  const [shape, half] = [dof / 2, chiSquare / 2];
  if (half > shape + 10 * Math.sqrt(shape) + 40) return 0;
  let logGamma = dof % 2 === 0 ? 0 : Math.log(Math.PI) / 2;
  for (let factor = shape; factor > 0; factor--) logGamma += Math.log(factor);
  // The power series of the lower incomplete gamma function.
  let sum = 1;
  for (let n = 1, term = 1; term > sum * Number.EPSILON; n++) sum += term *= half / (shape + n);
  return Math.max(0, 1 - sum * Math.exp(shape * Math.log(half) - half - logGamma));
}
