import {
  byStart,
  Moc,
  ORDER_MAX,
  PIXEL_COUNT,
  ProbabilityMap,
  rangeOfUniq,
  toRangeColumns,
  type PixelRange,
  type Region,
} from '#sky';
import { FitsHeader, paddedToBlocks } from '../formats/fits/fits-header.js';
import { readFlatMap } from './flat-map.js';
import { checkCellCount, NOT_OF_SKY, REGION_LIMITS, RegionError } from './region-error.js';
import { cellsOf, RegionTable, requireProbabilities } from './region-table.js';

const EQUATORIAL = /^(?:C|Q|ICRS|CELESTIAL|EQUATORIAL)$/;
const FLAT_ORDERINGS = ['RING', 'NESTED', 'NEST'];
/** Ranges count cells of the highest order whose numbers fit their type. This maps TFORM's letter to that order. */
const RANGE_ORDERS: Readonly<Record<string, number | undefined>> = { B: 1, I: 5, J: 13, K: ORDER_MAX };

function tableHeaderOf(opening: Buffer): FitsHeader {
  const primary = FitsHeader.read(opening);
  const table = primary && FitsHeader.read(opening.subarray(primary.size + paddedToBlocks(primary.dataBytes)));
  if (!table) throw new RegionError('it ends before a table starts. It is cut off, or holds no MOC or sky map.');
  return table;
}

function requireEquatorialSky(table: RegionTable): void {
  const ordering = table.keyword('ORDERING') ?? 'NUNIQ';
  const isOfSky = (table.keyword('MOCDIM') ?? 'SPACE') === 'SPACE' && table.keyword('MOC') !== 'TIME';
  if (!isOfSky || !['NUNIQ', 'RANGE', ...FLAT_ORDERINGS].includes(ordering)) throw new RegionError(NOT_OF_SKY);
  const system = table.keyword('COORDSYS') ?? 'C';
  if (!EQUATORIAL.test(system)) throw new RegionError(`its COORDSYS is "${system}", and a region must be in the ICRS.`);
}

/** Returns each row's texts in the columns with these names. */
async function readRows(table: RegionTable, names: readonly string[]): Promise<string[][]> {
  const rows: string[][] = [];
  for await (const batch of table.batches(REGION_LIMITS.bytes)) {
    if (batch.length === 0) continue;
    if (batch.shapes.some(({ children }) => children.some(({ label }) => label.listed || label.array)))
      throw new RegionError('its columns hold arrays, and those of a MOC or a multi-order map do not.');
    const cells = names.flatMap((name) => cellsOf(batch, 0, name));
    for (const base of batch.bases) rows.push(cells.map((cell) => batch.cells.text(base, cell)));
  }
  return rows;
}

function wholeNumber(text: string, row: number): bigint {
  if (/^\d+$/.test(text)) return BigInt(text);
  throw new RegionError(`row ${row + 1} has "${text}", which is no HEALPix cell.`);
}

function cellOf([uniq]: readonly string[], row: number): PixelRange {
  const range = rangeOfUniq(wholeNumber(uniq, row));
  if (!range) throw new RegionError(`row ${row + 1} has "${uniq}", which is no HEALPix cell.`);
  return range;
}

function orderOfRanges({ header }: RegionTable): number {
  const form = header.text('TFORM1') ?? '';
  const order = RANGE_ORDERS[form.toUpperCase().replace(/^1/, '')];
  if (order === undefined) throw new RegionError(`its TFORM1 is "${form}", and a MOC's ranges are whole numbers.`);
  const stated = header.number('MOCORD_S', 0);
  if (stated > order) throw new RegionError(`its MOCORD_S is ${stated}, but ranges of its type end at order ${order}.`);
  return order;
}

/** Reads a MOC whose rows are alternately the starts and the ends of ranges. */
async function readRanges(table: RegionTable): Promise<PixelRange[]> {
  const shift = BigInt(2 * (ORDER_MAX - orderOfRanges(table)));
  const rows = await readRows(table, table.names);
  const boundAt = (row: number): bigint => wholeNumber(rows.at(row)?.[0] ?? '', row) << shift;
  return Array.from({ length: Math.ceil(rows.length / 2) }, (_, i) => {
    const range = { start: boundAt(2 * i), end: boundAt(2 * i + 1) };
    if (range.start > range.end || range.end > PIXEL_COUNT)
      throw new RegionError(`rows ${2 * i + 1} and ${2 * i + 2} are no range of cells.`);
    return range;
  });
}

async function readMultiOrderMap(table: RegionTable): Promise<ProbabilityMap> {
  const pixels = (await readRows(table, ['UNIQ', 'PROBDENSITY'])).map((values, row) => {
    const density = values[1] === '' ? NaN : Number(values[1]);
    if (!(density >= 0)) throw new RegionError(`row ${row + 1} has no probability density.`);
    return { ...cellOf(values, row), density };
  });
  pixels.sort(byStart);
  if (pixels.some(({ start }, i) => i > 0 && start < pixels[i - 1].end)) throw new RegionError('its pixels overlap.');
  const densities = Float64Array.from(pixels, ({ density }) => density);
  const map = new ProbabilityMap(toRangeColumns(pixels), densities);
  return requireProbabilities(map, 'PROBDENSITY must be per steradian.');
}

/** Reads a MOC of version 1 or 2, or a probability map. The file may be gzipped; `opening` is its unzipped start. */
export async function readFitsRegion(source: string, file: Buffer, opening: Buffer): Promise<Region> {
  const table = new RegionTable(source, file, tableHeaderOf(opening));
  const { names } = table;
  const ordering = table.keyword('ORDERING');
  const isMultiOrder = names.includes('UNIQ') && names.includes('PROBDENSITY');
  const isMoc = names.length === 1 && (ordering !== undefined || names[0] === 'UNIQ');
  if (isMultiOrder || isMoc || ordering !== undefined) requireEquatorialSky(table);
  if (FLAT_ORDERINGS.includes(ordering ?? '') && !names.includes('UNIQ')) return readFlatMap(table);
  if (!isMultiOrder && !isMoc)
    throw new RegionError(
      'this is neither a MOC, nor a multi-order map with the columns UNIQ and PROBDENSITY, nor a HEALPix map with an ORDERING.',
    );
  checkCellCount(table.header.count('NAXIS2') / (ordering === 'RANGE' ? 2 : 1));
  if (isMultiOrder) return readMultiOrderMap(table);
  return new Moc(ordering === 'RANGE' ? await readRanges(table) : (await readRows(table, names)).map(cellOf));
}
