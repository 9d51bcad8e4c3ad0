import type { Batch, Shape } from '#batch';

const BUCKETS = 20;
const PATHS_MAX = 100;

export interface Histogram {
  readonly path: string;
  /** The buckets' bounds. The same number of values lies between any two neighbours. */
  readonly bounds: readonly number[];
  /** The values never fall from one item to the next, as is true of times. */
  readonly isRising: boolean;
}

function leavesOf(node: Shape, path: string): [path: string, cell: number][] {
  if (node.label.kind !== 'element') return [[path, node.firstCell]];
  return node.children.flatMap((child) => {
    const { kind, name } = child.label;
    return leavesOf(child, kind === 'text' ? path : `${path && `${path}/`}${kind === 'attribute' ? '@' : ''}${name}`);
  });
}

/** Makes a histogram for each path that has numbers. */
export function histogramsOf(sample: Batch): Histogram[] {
  const leaves = sample.shapes.map((shape) => leavesOf(shape, ''));
  const numbers = new Map<string, number[]>();
  for (let row = 0; row < sample.length; row++) {
    for (const [path, cell] of leaves[sample.shapeIds[row]]) {
      const value = sample.cells.number(sample.bases[row], cell);
      if (!Number.isFinite(value)) continue;
      if (!numbers.has(path) && numbers.size < PATHS_MAX) numbers.set(path, []);
      numbers.get(path)?.push(value);
    }
  }
  return [...numbers].map(([path, values]) => {
    const sorted = Float64Array.from(values).sort();
    const quantile = (i: number): number => sorted[Math.round((i * (sorted.length - 1)) / BUCKETS)];
    const bounds = Array.from({ length: BUCKETS + 1 }, (_, i) => quantile(i));
    return { path, bounds, isRising: bounds[0] < bounds[BUCKETS] && values.every((value, i) => value === sorted[i]) };
  });
}

/** Estimates the share of a histogram's values that are at most `value`. */
export function shareUpTo({ bounds }: Histogram, value: number): number {
  const bucket = bounds.findLastIndex((bound) => bound <= value);
  if (bucket < 0 || bucket === bounds.length - 1) return bucket < 0 ? 0 : 1;
  return (bucket + (value - bounds[bucket]) / (bounds[bucket + 1] - bounds[bucket])) / (bounds.length - 1);
}

/** Gives the Kolmogorov-Smirnov distance between two histograms. */
export function distance(a: Histogram, b: Histogram): number {
  return Math.max(...[...a.bounds, ...b.bounds].map((value) => Math.abs(shareUpTo(a, value) - shareUpTo(b, value))));
}
