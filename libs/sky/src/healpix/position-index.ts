import { setImmediate } from 'node:timers/promises';
import { coverCone, SHORT_ORDER, shortPixelAt } from './healpix.js';
import { RADIAN, toVector } from '../geometry/sphere.js';

/** Up to this many rows, a pixel's number and a row's fit in one double, so that a plain sort orders the rows. */
export const INDEXED_ROWS_MAX = 8_000_000;
const ROW_SPACE = 2 ** 23;
/** This margin covers the rounding of the vectors' components. */
const CHORD_MARGIN = 1e-12;
const ROWS_PER_PAUSE = 100_000;

/** Lets other work in between, since millions of rows take longer than a peer may go without a heartbeat. */
async function withPauses(count: number, work: (index: number) => void): Promise<void> {
  for (let start = 0; start < count; start += ROWS_PER_PAUSE) {
    await setImmediate();
    for (let i = start; i < Math.min(count, start + ROWS_PER_PAUSE); i++) work(i);
  }
}

/** An index of rows sorted by their HEALPix pixel, so that the rows of any pixel of any order are contiguous. */
export class PositionIndex {
  /** Each row's vector and key. They are side by side, since loading them takes longer than testing them. */
  readonly #points: Float64Array;
  /** Where each coarse pixel's rows start, which shortens the search. A coarse pixel has about one row. */
  readonly #starts: Int32Array;
  readonly #shift: number;

  private constructor(length: number) {
    const order = Math.max(0, Math.floor(Math.log2(length / 12) / 2));
    this.#shift = 2 * (SHORT_ORDER - order);
    this.#starts = new Int32Array(12 * 4 ** order + 2);
    this.#points = new Float64Array(4 * length);
  }

  /** Builds an index of `rows`, whose positions are in `ras` and `decs`. */
  static async of(rows: Int32Array, ras: Float64Array, decs: Float64Array): Promise<PositionIndex> {
    const index = new PositionIndex(rows.length);
    const keys = new Float64Array(rows.length);
    await withPauses(rows.length, (i) => (keys[i] = shortPixelAt(ras[rows[i]], decs[rows[i]]) * ROW_SPACE + rows[i]));
    keys.sort();
    const points = index.#points;
    const starts = index.#starts;
    await withPauses(rows.length, (i) => {
      const pixel = Math.floor(keys[i] / ROW_SPACE);
      const row = keys[i] - pixel * ROW_SPACE;
      points[4 * i] = ras[row];
      points[4 * i + 1] = decs[row];
      points[4 * i + 3] = keys[i];
      starts[(pixel >> index.#shift) + 1]++;
    });
    await withPauses(rows.length, (i) => {
      const vector = toVector(points[4 * i], points[4 * i + 1]);
      for (let axis = 0; axis < 3; axis++) points[4 * i + axis] = vector[axis];
    });
    for (let i = 1; i < starts.length; i++) starts[i] += starts[i - 1];
    return index;
  }

  /** Adds the rows in a cone, or a rounding error outside it, to `found`. Returns how many rows it has tested. */
  search(ra: number, dec: number, radius: number, found: number[]): number {
    const { 0: x, 1: y, 2: z } = toVector(ra, dec);
    const limit = (2 * Math.sin((Math.min(radius, 180) * RADIAN) / 2) + CHORD_MARGIN) ** 2;
    const points = this.#points;
    const { order, pixels } = coverCone(ra, dec, radius);
    const shift = 2 * (SHORT_ORDER - order);
    let tested = 0;
    for (const pixel of pixels) {
      const start = this.#startOf(pixel << shift);
      const end = ((pixel + 1) << shift) * ROW_SPACE;
      for (let i = start; 4 * i < points.length && points[4 * i + 3] < end; i++, tested++) {
        const chord = (points[4 * i] - x) ** 2 + (points[4 * i + 1] - y) ** 2 + (points[4 * i + 2] - z) ** 2;
        if (chord <= limit) found.push(points[4 * i + 3] & (ROW_SPACE - 1));
      }
    }
    return tested;
  }

  /** Finds a pixel's first row. It guesses as if the rows were spread evenly, and widens its steps from there. */
  #startOf(pixel: number): number {
    const points = this.#points;
    const coarse = pixel >> this.#shift;
    const key = pixel * ROW_SPACE;
    let low = this.#starts[coarse];
    let high = this.#starts[coarse + 1];
    let at = low + Math.floor(((high - low) * (pixel - (coarse << this.#shift))) / (1 << this.#shift));
    for (let step = 1; low < high; step = Math.min(2 * step, ROW_SPACE)) {
      if (at < low || at >= high) at = (low + high) >>> 1;
      const isBefore = points[4 * at + 3] < key;
      if (isBefore) low = at + 1;
      else high = at;
      at += isBefore ? step : -step;
    }
    return low;
  }
}
