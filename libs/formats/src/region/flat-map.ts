import type { Shape } from '#batch';
import { ORDER_MAX, ProbabilityMap, ringToNested } from '#sky';
import { FLAT_MAP_LIMITS, RegionError } from './region-error.js';
import { cellsOf, requireProbabilities, type RegionTable } from './region-table.js';

const VALUE_NAMES = ['PROB', 'PROBABILITY', 'PROBDENSITY'];
/** HEALPix marks a pixel that has no value with -1.6375e30, which a 32-bit float rounds. */
const UNSEEN = { least: -1.6376e30, most: -1.6374e30 };

/**
 * Gathers pixels, in nested order, into runs of one value. Most flat maps are multi-order maps that were made finer, or
 * are zero nearly everywhere, so they have far fewer runs than pixels.
 */
class Runs {
  readonly #starts: number[] = [];
  readonly #ends: number[] = [];
  readonly #values: number[] = [];

  add(pixel: number, value: number): void {
    if (value === 0) return;
    const last = this.#ends.length - 1;
    if (last >= 0 && this.#ends[last] === pixel && this.#values[last] === value) return void this.#ends[last]++;
    if (this.#starts.push(pixel) > FLAT_MAP_LIMITS.runs)
      throw new RegionError(
        `a map can have at most ${FLAT_MAP_LIMITS.runs} runs of pixels with one value. Use its multi-order form, or a smaller NSIDE.`,
      );
    this.#ends.push(pixel + 1);
    this.#values.push(value);
  }

  /** `scale` turns a value into a probability per steradian. */
  toMap(order: number, scale: number): ProbabilityMap {
    const shift = BigInt(2 * (ORDER_MAX - order));
    const atHighestOrder = (pixel: number): bigint => BigInt(pixel) << shift;
    const starts = BigUint64Array.from(this.#starts, atHighestOrder);
    const ends = BigUint64Array.from(this.#ends, atHighestOrder);
    const densities = Float64Array.from(this.#values, (value) => value * scale);
    return new ProbabilityMap({ starts, ends }, densities);
  }
}

/** Calls `take` with each value of a column, row by row. A row may have many. */
async function forEachValue(table: RegionTable, name: string, take: (value: number) => void): Promise<void> {
  let shape: Shape | undefined;
  let cells: number[] = [];
  for await (const batch of table.batches(FLAT_MAP_LIMITS.bytes)) {
    for (let row = 0; row < batch.length; row++) {
      if (shape !== batch.shape(row)) cells = cellsOf(batch, row, name);
      shape = batch.shape(row);
      for (const cell of cells) take(batch.cells.number(batch.bases[row], cell));
    }
  }
}

/** Calls `take` with each of `count` probabilities and its index. A missing one is 0. */
async function forEachProbability(
  table: RegionTable,
  name: string,
  count: number,
  take: (index: number, value: number) => void,
): Promise<void> {
  let index = 0;
  await forEachValue(table, name, (value) => {
    if (index === count) throw new RegionError(`it has more than ${count} values of ${name}, one for each pixel.`);
    const isMissing = Number.isNaN(value) || (value > UNSEEN.least && value < UNSEEN.most);
    if (!isMissing && !(value >= 0 && value < Infinity))
      throw new RegionError(`value ${index + 1} of ${name} is ${value}, which is no probability.`);
    take(index++, isMissing ? 0 : value);
  });
  if (index < count) throw new RegionError(`it has ${index} values of ${name} for ${count} pixels.`);
}

function orderOf(table: RegionTable, sideMax: number): number {
  const side = table.header.count('NSIDE');
  const order = Math.log2(side);
  if (!Number.isInteger(order)) throw new RegionError(`its NSIDE is ${side}, and must be a power of two.`);
  if (side > sideMax)
    throw new RegionError(
      `its NSIDE is ${side}, and can be at most ${sideMax} in this ordering. Use its multi-order form.`,
    );
  return order;
}

function pixelCountOf(order: number): number {
  return 12 * 4 ** order;
}

async function readRings(table: RegionTable, name: string, order: number, runs: Runs): Promise<void> {
  const nested = new Float64Array(pixelCountOf(order));
  await forEachProbability(table, name, nested.length, (pixel, value) => {
    if (value > 0) nested[ringToNested(order, pixel)] = value;
  });
  nested.forEach((value, pixel) => runs.add(pixel, value));
}

/** Reads a partial map, which has the numbers of its pixels in its first column. */
async function readPartial(table: RegionTable, name: string, order: number, runs: Runs): Promise<void> {
  const isRing = table.keyword('ORDERING') === 'RING';
  const pixels: number[] = [];
  await forEachValue(table, table.names[0], (pixel) => {
    if (!(Number.isInteger(pixel) && pixel >= 0 && pixel < pixelCountOf(order)))
      throw new RegionError(`its column ${table.names[0]} has ${pixel}, which is no pixel of NSIDE ${2 ** order}.`);
    if (pixels.push(isRing ? ringToNested(order, pixel) : pixel) > FLAT_MAP_LIMITS.runs)
      throw new RegionError(`a partial map can have at most ${FLAT_MAP_LIMITS.runs} pixels.`);
  });
  const values = new Float64Array(pixels.length);
  await forEachProbability(table, name, values.length, (index, value) => (values[index] = value));
  const indexes = Uint32Array.from(pixels.keys()).sort((a, b) => pixels[a] - pixels[b]);
  indexes.forEach((index, i) => {
    if (i > 0 && pixels[index] === pixels[indexes[i - 1]]) throw new RegionError('it lists a pixel twice.');
    runs.add(pixels[index], values[index]);
  });
}

/** Reads a HEALPix map of one order, whole or partial, with a probability or a density for each pixel. */
export async function readFlatMap(table: RegionTable): Promise<ProbabilityMap> {
  const isPartial =
    table.keyword('INDXSCHM') === 'EXPLICIT' || table.keyword('OBJECT') === 'PARTIAL' || table.names[0] === 'PIXEL';
  const isWholeInRings = !isPartial && table.keyword('ORDERING') === 'RING';
  const order = orderOf(table, isWholeInRings ? FLAT_MAP_LIMITS.ringSide : FLAT_MAP_LIMITS.side);
  const name = table.names.find((own) => VALUE_NAMES.includes(own)) ?? table.names.at(isPartial ? 1 : 0);
  if (name === undefined) throw new RegionError('it has no column of probabilities.');
  const runs = new Runs();
  if (isPartial) await readPartial(table, name, order, runs);
  else if (isWholeInRings) await readRings(table, name, order, runs);
  else await forEachProbability(table, name, pixelCountOf(order), (pixel, value) => runs.add(pixel, value));
  const isDensity = name === 'PROBDENSITY';
  const map = runs.toMap(order, isDensity ? 1 : pixelCountOf(order) / (4 * Math.PI));
  return requireProbabilities(map, `${name} must be the probability ${isDensity ? 'per steradian' : 'of each pixel'}.`);
}
