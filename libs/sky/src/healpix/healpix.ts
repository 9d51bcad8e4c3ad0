import { RADIAN, wrapDegrees } from '../geometry/sphere.js';

/* HEALPix (Górski et al. 2005) in its nested numbering: twelve faces, each a square grid of 2^order pixels a side. */

export const ORDER_MAX = 29;
const SIDE_MAX = 2 ** ORDER_MAX;
/** The highest order whose pixels' numbers fit 32 bits. */
export const SHORT_ORDER = 13;
/** Moving by one radian changes x or y by at most this many sides of a face. The maximum, at the poles, is 1.452. */
const STEEPNESS = 1.5;
const FACES = Array.from({ length: 12 }, (_, face) => face);

/** On a face, x runs to the north-east and y to the north-west. Faces 0 to 3 are northern, and 8 to 11 southern. */
type GridPoint = readonly [face: number, x: number, y: number];

function locate(ra: number, dec: number): GridPoint {
  const quarters = wrapDegrees(ra) / 90;
  const z = Math.sin(dec * RADIAN);
  if (Math.abs(z) <= 2 / 3) {
    const rising = 0.5 + quarters + 0.75 * z;
    const falling = 0.5 + quarters - 0.75 * z;
    const i = Math.floor(rising);
    const j = Math.floor(falling);
    const face = i === j ? 4 + (i & 3) : j < i ? j & 3 : 8 + (i & 3);
    return [face, Math.floor(SIDE_MAX * (rising - i)), SIDE_MAX - 1 - Math.floor(SIDE_MAX * (falling - j))];
  }
  const column = Math.floor(quarters);
  const fromPole = SIDE_MAX * Math.sqrt(6) * Math.sin(((90 - Math.abs(dec)) * RADIAN) / 2);
  const east = Math.min(SIDE_MAX - 1, Math.floor(fromPole * (quarters - column)));
  const west = Math.min(SIDE_MAX - 1, Math.floor(fromPole * (1 + column - quarters)));
  return z > 0 ? [column, SIDE_MAX - 1 - west, SIDE_MAX - 1 - east] : [8 + column, east, west];
}

/** Puts a zero bit before each of the lowest 16 bits. */
function spread(bits: number): number {
  let wide = bits & 0xffff;
  wide = (wide | (wide << 8)) & 0x00ff00ff;
  wide = (wide | (wide << 4)) & 0x0f0f0f0f;
  wide = (wide | (wide << 2)) & 0x33333333;
  return (wide | (wide << 1)) & 0x55555555;
}

function interleave(x: number, y: number): number {
  return (spread(x) | (spread(y) << 1)) >>> 0;
}

/** Gives the number of the pixel that holds a point, at an order up to SHORT_ORDER. */
function numberOf(point: GridPoint, order: number): number {
  const shift = ORDER_MAX - order;
  return (point[0] << (2 * order)) | interleave(point[1] >> shift, point[2] >> shift);
}

export function shortPixelAt(ra: number, dec: number): number {
  return numberOf(locate(ra, dec), SHORT_ORDER);
}

/**
 * Converts a pixel from the ring numbering to the nested one, up to SHORT_ORDER. Rings go east along each circle of
 * latitude, from north to south. Those of a polar cap have 4, 8, 12... pixels, and all others four sides' worth.
 */
export function ringToNested(order: number, pixel: number): number {
  const side = 2 ** order;
  const capPixels = 2 * side * (side - 1);
  const fromEnd = 12 * side * side - 1 - pixel;
  if (pixel >= capPixels && fromEnd >= capPixels) {
    const ring = Math.floor((pixel - capPixels) / (4 * side));
    const along = ((pixel - capPixels) % (4 * side)) + (ring % 2 === 0 ? 0.5 : 0);
    return numberOf(locate((90 * along) / side, Math.asin((2 * (side - ring)) / (3 * side)) / RADIAN), order);
  }
  const fromPole = Math.min(pixel, fromEnd);
  const ring = Math.floor((1 + Math.sqrt(1 + 2 * fromPole)) / 2);
  const ra = (90 * (fromPole - 2 * ring * (ring - 1) + 0.5)) / ring;
  const dec = 90 - (2 * Math.asin(ring / (side * Math.sqrt(6)))) / RADIAN;
  return numberOf(fromPole === pixel ? locate(ra, dec) : locate(360 - ra, -dec), order);
}

/** Gives the number of the pixel that holds a position, at ORDER_MAX. */
export function pixelAt(ra: number, dec: number): bigint {
  const point = locate(ra, dec);
  return (BigInt(numberOf(point, SHORT_ORDER)) << 32n) | BigInt(interleave(point[1], point[2]));
}

/** Moves a point that has run over the edge of its face onto the neighbouring face. */
function settle(face: number, x: number, y: number): GridPoint {
  const n = SIDE_MAX;
  if (x >= 0 && x < n && y >= 0 && y < n) return [face, x, y];
  const row = face >> 2;
  const own = face & 3;
  const east = (face + 1) & 3;
  const west = (face + 3) & 3;
  if (x >= n) return row === 0 ? settle(east, y, 2 * n - 1 - x) : settle(row === 1 ? own : 4 + east, x - n, y);
  if (y >= n) return row === 0 ? settle(west, 2 * n - 1 - y, x) : settle(row === 1 ? west : 4 + own, x, y - n);
  if (x < 0) return row === 2 ? settle(8 + west, y, -1 - x) : settle(row === 1 ? 8 + west : 4 + own, x + n, y);
  return row === 2 ? settle(8 + east, -1 - y, x) : settle(row === 1 ? 8 + own : 4 + east, x, y + n);
}

/**
 * Gives pixels of one order that together hold a cone: up to four, or all faces. The cone lies in a square of the grid,
 * and the pixels are larger than that square, so each pixel that it touches holds one of its corners.
 */
export function coverCone(ra: number, dec: number, radius: number): { order: number; pixels: readonly number[] } {
  const reach = Math.ceil(radius * RADIAN * STEEPNESS * SIDE_MAX) + 2;
  if (2 * reach >= SIDE_MAX) return { order: 0, pixels: FACES };
  const order = Math.min(SHORT_ORDER, ORDER_MAX - (32 - Math.clz32(2 * reach)));
  const centre = locate(ra, dec);
  const { 0: face, 1: x, 2: y } = centre;
  const isInOnePixel = (((x - reach) ^ (x + reach)) | ((y - reach) ^ (y + reach))) >>> (ORDER_MAX - order) === 0;
  if (isInOnePixel) return { order, pixels: [numberOf(centre, order)] };
  const pixels: number[] = [];
  for (let corner = 0; corner < 4; corner++) {
    const pixel = numberOf(settle(face, corner & 1 ? x + reach : x - reach, corner & 2 ? y + reach : y - reach), order);
    if (!pixels.includes(pixel)) pixels.push(pixel);
  }
  return { order, pixels };
}
