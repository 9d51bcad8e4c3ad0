import { ORDER_MAX, pixelAt, SHORT_ORDER } from './healpix.js';
import { lowerBound } from '../search.js';
import { RADIAN } from '../geometry/sphere.js';

/** Pixels of the highest order, from `start` up to but not including `end`. */
export interface PixelRange {
  readonly start: bigint;
  readonly end: bigint;
}

export const PIXEL_COUNT = 12n << BigInt(2 * ORDER_MAX);
const COVER_RUNS_MAX = 64;
/** The credible level whose area a probability map reports. */
const REPORTED_LEVEL = 0.9;
const PIXEL_STERADIANS = (4 * Math.PI) / Number(PIXEL_COUNT);

/** Gives the range of the pixels from `first` to `last` of one order, or undefined if they don't exist. */
export function rangeOf(order: number, first: bigint, last = first): PixelRange | undefined {
  if (!(order >= 0 && order <= ORDER_MAX) || first < 0n || last < first) return undefined;
  const shift = BigInt(2 * (ORDER_MAX - order));
  const range = { start: first << shift, end: (last + 1n) << shift };
  return range.end <= PIXEL_COUNT ? range : undefined;
}

/** A NUNIQ number is 4^(order + 1) plus the pixel's. */
export function rangeOfUniq(uniq: bigint): PixelRange | undefined {
  const order = ((uniq.toString(2).length - 1) >> 1) - 1;
  return uniq < 4n ? undefined : rangeOf(order, uniq - (4n << BigInt(2 * order)));
}

function steradiansOf({ start, end }: PixelRange): number {
  return Number(end - start) * PIXEL_STERADIANS;
}

export function byStart(a: PixelRange, b: PixelRange): number {
  return a.start < b.start ? -1 : Number(a.start > b.start);
}

/** Ordered ranges that don't overlap. A map may have millions, which would take ten times the memory as objects. */
interface RangeColumns {
  readonly starts: BigUint64Array;
  readonly ends: BigUint64Array;
}

export function toRangeColumns(ranges: readonly PixelRange[]): RangeColumns {
  return {
    starts: BigUint64Array.from(ranges, ({ start }) => start),
    ends: BigUint64Array.from(ranges, ({ end }) => end),
  };
}

/** Gives a few runs of pixels of SHORT_ORDER that hold all the ranges, each as its first and last pixel. */
function coverOf({ starts, ends }: RangeColumns): [first: number, last: number][] {
  const shift = BigInt(2 * (ORDER_MAX - SHORT_ORDER));
  const firsts = Float64Array.from(starts, (start) => Number(start >> shift));
  const lasts = Float64Array.from(ends, (end) => Number((end - 1n) >> shift));
  const gaps = firsts.slice(1).map((first, i) => first - lasts[i]);
  const widestClosed = Math.max(1, gaps.sort().at(-COVER_RUNS_MAX) ?? 0);
  const runs: [number, number][] = [];
  firsts.forEach((first, i) => {
    if (i > 0 && first - lasts[i - 1] <= widestClosed) runs[runs.length - 1][1] = lasts[i];
    else runs.push([first, lasts[i]]);
  });
  return runs;
}

/** Gives the index of the range that holds a position, or -1 if none does. */
function indexAt({ starts, ends }: RangeColumns, ra: number, dec: number): number {
  const pixel = pixelAt(ra, dec);
  const index = lowerBound(ends, pixel + 1n);
  return starts[index] <= pixel ? index : -1;
}

/** A multi-order coverage map: a part of the sky. */
export class Moc {
  readonly type = 'moc';
  readonly squareDegrees: number;
  readonly #ranges: RangeColumns;
  #cover: [first: number, last: number][] | undefined;

  /** The given ranges may overlap. */
  constructor(ranges: readonly PixelRange[]) {
    const merged: { start: bigint; end: bigint }[] = [];
    for (const { start, end } of ranges.toSorted(byStart)) {
      const last = merged.at(-1);
      if (!last || start > last.end) merged.push({ start, end });
      else if (end > last.end) last.end = end;
    }
    this.#ranges = toRangeColumns(merged);
    this.squareDegrees = merged.reduce((sum, range) => sum + steradiansOf(range), 0) / RADIAN ** 2;
  }

  /** A few runs of pixels of SHORT_ORDER that together hold the whole map. */
  get cover(): readonly (readonly [first: number, last: number])[] {
    return (this.#cover ??= coverOf(this.#ranges));
  }

  contains(ra: number, dec: number): boolean {
    return indexAt(this.#ranges, ra, dec) >= 0;
  }
}

/** Where on the sky an event probably was. */
export class ProbabilityMap {
  readonly type = 'probability-map';
  /** The area of the map's 90% credible region. */
  readonly squareDegrees: number;
  /** The probability of the whole sky. */
  readonly total: number;
  readonly #ranges: RangeColumns;
  readonly #levels: Float64Array;

  /** `densities` has each range's probability per steradian. */
  constructor(ranges: RangeColumns, densities: Float64Array) {
    this.#ranges = { starts: ranges.starts, ends: ranges.ends };
    const sorted = densities.toSorted();
    // Ranges of equal density share a rank, so they enter a credible region together.
    const ranks = Uint32Array.from(densities, (density) => lowerBound(sorted, density));
    const areas = new Float64Array(sorted.length);
    ranks.forEach((rank, i) => (areas[rank] += steradiansOf({ start: ranges.starts[i], end: ranges.ends[i] })));
    const levels = new Float64Array(sorted.length);
    let level = 0;
    let steradians = 0;
    for (let rank = sorted.length - 1; rank >= 0; rank--) {
      if (level < REPORTED_LEVEL && sorted[rank] > 0)
        steradians += Math.min(areas[rank], (REPORTED_LEVEL - level) / sorted[rank]);
      level += sorted[rank] * areas[rank];
      levels[rank] = sorted[rank] > 0 ? Math.min(1, level) : 1;
    }
    this.#levels = Float64Array.from(ranks, (rank) => levels[rank]);
    this.squareDegrees = steradians / RADIAN ** 2;
    this.total = level;
  }

  /** The summed probability of all pixels that are at least as dense as the point's. */
  credibleLevel(ra: number, dec: number): number {
    return this.#levels[indexAt(this.#ranges, ra, dec)] ?? 1;
  }
}

export type Region = Moc | ProbabilityMap;
