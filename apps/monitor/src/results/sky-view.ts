import { geoArea, geoCircle, type GeoCircleGenerator } from 'd3-geo';
import type { FootprintBox, FootprintAnswer, SkyPosition } from '../api/types.js';
import type { Size } from '../ui/use-size.js';

export const WHOLE_SKY: FootprintBox = { raFrom: 0, raTo: 360, decFrom: -90, decTo: 90 };
/** The view's height around a single point. */
const DEGREES_MIN = 0.001;
const MARGIN = 1.08;
/** Sizes come in this many steps for each doubling, so that the view doesn't move with each result. */
const ZOOM_STEPS = 4;

type Polygon = ReturnType<GeoCircleGenerator>;

/** Turns a footprint's cones and polygons into GeoJSON. */
export function outlinesOf({ cones, polygons }: FootprintAnswer): Polygon[] {
  const shapeOf = (ring: readonly SkyPosition[]): Polygon => ({
    type: 'Polygon',
    coordinates: [[...ring, ring[0]].map(({ ra, dec }) => [ra, dec])],
  });
  return [
    ...cones.map(({ ra, dec, radius }) => geoCircle().center([ra, dec]).radius(radius).precision(2)()),
    // A ring's direction says which side is inside, and a query means the smaller.
    ...polygons.map((ring) => shapeOf(geoArea(shapeOf(ring)) > 2 * Math.PI ? ring.toReversed() : ring)),
  ];
}

/** Returns the same box with a `raTo` that is not below `raFrom`, even if it lies across 0. */
export function unwrapped(box: FootprintBox): FootprintBox {
  return box.raTo < box.raFrom ? { ...box, raTo: box.raTo + 360 } : box;
}

/** Lists the points that a view must hold to show a footprint. Its regions must have been sampled on the whole sky. */
export function landmarksOf(footprint: FootprintAnswer): SkyPosition[] {
  const boxes = footprint.boxes
    .map(unwrapped)
    .flatMap(({ raFrom, raTo, decFrom, decTo }) =>
      Array.from({ length: 37 }, (_, i) => ({ ra: raFrom + (i / 36) * (raTo - raFrom), dec: i % 2 ? decFrom : decTo })),
    );
  const outlines = outlinesOf(footprint).flatMap(({ coordinates }) => coordinates[0].map(([ra, dec]) => ({ ra, dec })));
  const regions = footprint.regions.flatMap((region) => stripsOf(region.rows, WHOLE_SKY));
  const corners = regions.flatMap(({ raFrom, raTo, decFrom, decTo }) => [
    { ra: raFrom, dec: decFrom },
    { ra: (raFrom + raTo) / 2, dec: decFrom },
    { ra: raTo, dec: decTo },
  ]);
  return [...boxes, ...outlines, ...corners];
}

/** Turns each run of cells in a region's rows into a box. `view` is the part of the sky that the rows cover. */
export function stripsOf(rows: readonly string[], view: FootprintBox): FootprintBox[] {
  const width = (view.raTo - view.raFrom) / rows[0].length;
  const height = (view.decTo - view.decFrom) / rows.length;
  return rows.flatMap((row, i) =>
    [...row.matchAll(/1+/g)].map(({ 0: run, index }) => ({
      raFrom: view.raFrom + index * width,
      raTo: view.raFrom + (index + run.length) * width,
      decFrom: view.decFrom + i * height,
      decTo: view.decFrom + (i + 1) * height,
    })),
  );
}

/** Finds the shortest range of right ascensions that holds all positions. It may lie across 0. */
function raRangeOf(positions: readonly SkyPosition[]): [from: number, length: number] {
  const ras = positions.map(({ ra }) => ((ra % 360) + 360) % 360).sort((a, b) => a - b);
  const gaps = ras.map((ra, i) => ra - (i === 0 ? ras[ras.length - 1] - 360 : ras[i - 1]));
  const widest = gaps.reduce((best, gap, i) => (gap > gaps[best] ? i : best), 0);
  return [ras[widest], 360 - gaps[widest]];
}

/** Chooses a view that holds the positions, and in which cones look round. Its right ascensions may pass 0 or 360. */
export function viewOf(positions: readonly SkyPosition[], { width, height }: Size): FootprintBox {
  if (positions.length === 0) return WHOLE_SKY;
  const [raFrom, raLength] = raRangeOf(positions);
  const decs = positions.map(({ dec }) => dec).sort((a, b) => a - b);
  const south = decs[0];
  const north = decs[decs.length - 1];
  const rasPerDec = (dec: number): number => width / height / Math.max(0.05, Math.cos((dec * Math.PI) / 180));
  const needed = MARGIN * Math.max(DEGREES_MIN, north - south, raLength / rasPerDec((south + north) / 2));
  const tall = 2 ** (Math.ceil(ZOOM_STEPS * Math.log2(needed)) / ZOOM_STEPS);
  const snap = (degrees: number): number => (Math.round((32 * degrees) / tall) * tall) / 32;
  const ra = snap(raFrom + raLength / 2) % 360;
  const dec = snap((south + north) / 2);
  const wide = tall * rasPerDec(dec);
  return {
    ...(wide >= 360 ? WHOLE_SKY : { raFrom: ra - wide / 2, raTo: ra + wide / 2 }),
    decFrom: Math.max(-90, dec - tall / 2),
    decTo: Math.min(90, dec + tall / 2),
  };
}
