/* All angles are in degrees. Nothing here takes acos or asin of a value near 1, which would lose small angles. */

export const RADIAN = Math.PI / 180;

export type Vector = readonly [x: number, y: number, z: number];

/** Wraps an angle into the range from 0 up to, but not including, 360. */
export function wrapDegrees(angle: number): number {
  if (angle >= 0 && angle < 360) return angle;
  const wrapped = angle - 360 * Math.floor(angle / 360);
  return wrapped < 360 ? wrapped : 0;
}

export function toVector(lon: number, lat: number): Vector {
  const width = Math.cos(lat * RADIAN);
  return [width * Math.cos(lon * RADIAN), width * Math.sin(lon * RADIAN), Math.sin(lat * RADIAN)];
}

export function toAngles([x, y, z]: Vector): [lon: number, lat: number] {
  return [wrapDegrees(Math.atan2(y, x) / RADIAN), Math.atan2(z, Math.hypot(x, y)) / RADIAN];
}

export function dot(a: Vector, b: Vector): number {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

export function cross(a: Vector, b: Vector): Vector {
  return [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]];
}

/** Gives the second point as seen from the first: to the east, to the north, and straight out. */
function offsetOf(ra1: number, dec1: number, ra2: number, dec2: number): Vector {
  const shift = ra2 - ra1;
  const across = (shift - 360 * Math.round(shift / 360)) * RADIAN;
  const up = (dec2 - dec1) * RADIAN;
  const width = Math.cos(dec2 * RADIAN);
  const sag = 2 * width * Math.sin(across / 2) ** 2;
  return [
    width * Math.sin(across),
    Math.sin(up) + sag * Math.sin(dec1 * RADIAN),
    Math.cos(up) - sag * Math.cos(dec1 * RADIAN),
  ];
}

export function distance(ra1: number, dec1: number, ra2: number, dec2: number): number {
  // This case keeps a point on the edge of a cone, straight north of its centre, from being lost to rounding.
  if (ra1 === ra2) return Math.abs(dec2 - dec1);
  const { 0: east, 1: north, 2: out } = offsetOf(ra1, dec1, ra2, dec2);
  return Math.atan2(Math.sqrt(east * east + north * north), out) / RADIAN;
}

/** Gives the position angle of the second point as seen from the first, east of north. */
export function positionAngle(ra1: number, dec1: number, ra2: number, dec2: number): number {
  const [east, north] = offsetOf(ra1, dec1, ra2, dec2);
  return wrapDegrees(Math.atan2(east, north) / RADIAN);
}

/**
 * Whether a point is in the smaller of the two areas that great circles between the corners enclose. The triangles from
 * its antipode to each edge add up to that area if it is outside, and to the rest of the sphere if it is inside.
 */
export function isInPolygon(point: Vector, corners: readonly Vector[]): boolean {
  const offsets = corners.map(([x, y, z]): Vector => [x - point[0], y - point[1], z - point[2]]);
  const halfArea = offsets.reduce((sum, from, i) => {
    const to = offsets[(i + 1) % offsets.length];
    return sum + Math.atan2(dot(point, cross(from, to)), dot(from, to));
  }, 0);
  return Math.abs(halfArea) > Math.PI || offsets.some((offset) => dot(offset, offset) === 0);
}
