import { Moc, rangeOf, type PixelRange } from '#sky';
import { checkCellCount, NOT_OF_SKY, RegionError } from './region-error.js';

const CELL = /^s?(?:(\d{1,2})\/)?(?:(\d{1,19})(?:-(\d{1,19}))?)?$/;

function cellsOf(order: number, first: string, last: string, line?: number): PixelRange {
  const range = rangeOf(order, BigInt(first), BigInt(last));
  if (range) return range;
  throw new RegionError(`HEALPix has no cell ${order}/${first}${first === last ? '' : `-${last}`}.`, line);
}

/** Reads a MOC such as "3/3 10 4/16-18", or one with the commas of MOC 1.1. */
export function readAsciiMoc(text: string): Moc {
  const ranges: PixelRange[] = [];
  let order = NaN;
  let line = 1;
  for (const [word] of text.matchAll(/\r\n?|\n|#.*|[^\s,;]+/g)) {
    if (/^[\r\n]/.test(word)) line++;
    if (/^[\r\n#]/.test(word)) continue;
    const [match, newOrder, first, last = first] = (CELL.exec(word) ?? []) as (string | undefined)[];
    if (newOrder !== undefined) order = Number(newOrder);
    if (/^[tf]\d+\//.test(word)) throw new RegionError(NOT_OF_SKY, line);
    if (match === undefined || (first !== undefined && Number.isNaN(order)))
      throw new RegionError(`"${word.slice(0, 40)}" is no cell of a MOC, which is written as in 3/3 10 4/16-18.`, line);
    if (first !== undefined) checkCellCount(ranges.push(cellsOf(order, first, last as string, line)));
  }
  if (Number.isNaN(order)) throw new RegionError('there is no MOC in it.');
  return new Moc(ranges);
}

/** Parses JSON with its numbers as strings, since the cells of the highest orders don't fit a double. */
function parseJson(text: string): unknown {
  try {
    JSON.parse(text);
  } catch (error) {
    throw new RegionError(`this is not JSON: ${(error as Error).message}.`);
  }
  return JSON.parse(
    text.replace(/("[^"\\]*(?:\\.[^"\\]*)*")|-?\d[\d.eE+-]*/g, (number, quoted?: string) => quoted ?? `"${number}"`),
  );
}

/** Reads a MOC such as {"3": [3, 10], "4": [16]}. */
export function readJsonMoc(text: string): Moc {
  const root = parseJson(text) as { s?: unknown };
  const ranges: PixelRange[] = [];
  const orders = root.s ?? root;
  if (typeof orders !== 'object' || Array.isArray(orders) || 't' in root)
    throw new RegionError(/"t"\s*:/.test(text) ? NOT_OF_SKY : 'a MOC in JSON is an object.');
  for (const [order, cells] of Object.entries(orders)) {
    if (!/^\d{1,2}$/.test(order) || !Array.isArray(cells))
      throw new RegionError(`"${order.slice(0, 40)}" is no order with a list of cells, as in {"3": [3, 10]}.`);
    for (const cell of cells as unknown[]) {
      if (typeof cell !== 'string' || !/^\d{1,19}$/.test(cell))
        throw new RegionError(`order ${order} has something other than a cell's number.`);
      checkCellCount(ranges.push(cellsOf(Number(order), cell, cell)));
    }
  }
  return new Moc(ranges);
}
