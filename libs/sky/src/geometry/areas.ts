import { distance, RADIAN, wrapDegrees } from './sphere.js';

export interface Cone {
  readonly ra: number;
  readonly dec: number;
  readonly radius: number;
}

/** A box runs east from `raFrom` to `raTo`, across 0 if `raTo` is the smaller. Its edges are inside it. */
export interface SkyBox {
  readonly raFrom: number;
  readonly raTo: number;
  readonly decFrom: number;
  readonly decTo: number;
}

export type Area = Cone | SkyBox;

/** This margin in degrees is far above rounding errors, and far below what any telescope resolves. */
const MARGIN = 1e-10;

/** Makes a box with both right ascensions between 0 and 360. */
export function boxOf(raFrom: number, raTo: number, decFrom: number, decTo: number): SkyBox {
  if (raTo - raFrom >= 360) return { raFrom: 0, raTo: 360, decFrom, decTo };
  return { raFrom: wrapDegrees(raFrom), raTo: wrapDegrees(raTo), decFrom, decTo };
}

function spans({ raFrom, raTo }: SkyBox, ra: number): boolean {
  return raFrom <= raTo ? ra >= raFrom && ra <= raTo : ra >= raFrom || ra <= raTo;
}

export function isInBox(ra: number, dec: number, box: SkyBox): boolean {
  return dec >= box.decFrom && dec <= box.decTo && spans(box, wrapDegrees(ra));
}

/** Gives a box that holds all of the area. */
export function boundsOf(area: Area): SkyBox {
  if (!('radius' in area)) return area;
  const { ra, dec } = area;
  const radius = area.radius + MARGIN;
  const sine = Math.sin(radius * RADIAN) / Math.cos(dec * RADIAN);
  // Towards a pole the width is too sensitive to rounding to be of use.
  const half = Math.abs(dec) + radius >= 90 || sine > 0.999 ? 360 : Math.asin(sine) / RADIAN + MARGIN;
  return boxOf(ra - half, ra + half, Math.max(-90, dec - radius), Math.min(90, dec + radius));
}

function boxHolds(outer: SkyBox, inner: SkyBox): boolean {
  const [outerWraps, innerWraps] = [outer, inner].map(({ raFrom, raTo }) => raFrom > raTo);
  const holdsRa =
    outerWraps === innerWraps
      ? inner.raFrom >= outer.raFrom && inner.raTo <= outer.raTo
      : outerWraps
        ? inner.raFrom >= outer.raFrom || inner.raTo <= outer.raTo
        : outer.raTo - outer.raFrom === 360;
  return holdsRa && inner.decFrom >= outer.decFrom && inner.decTo <= outer.decTo;
}

/** A box that stays within 90° of right ascension from the centre is furthest from it at a corner. */
function coneHoldsBox({ ra, dec, radius }: Cone, box: SkyBox): boolean {
  const edges = [box.raFrom, box.raTo];
  return (
    !spans(box, wrapDegrees(ra + 180)) &&
    edges.every(
      (edge) =>
        Math.cos((edge - ra) * RADIAN) > 0 &&
        [box.decFrom, box.decTo].every((corner) => distance(ra, dec, edge, corner) + MARGIN <= radius),
    )
  );
}

/** Whether all of `inner` is sure to be in `outer`, and clear of its edge if that is a cone. In doubt it says no. */
export function encloses(outer: Area, inner: Area): boolean {
  if (!('radius' in outer)) return boxHolds(outer, boundsOf(inner));
  if (!('radius' in inner)) return coneHoldsBox(outer, inner);
  return distance(outer.ra, outer.dec, inner.ra, inner.dec) + inner.radius + MARGIN <= outer.radius;
}
