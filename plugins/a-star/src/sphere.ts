export type Vector = readonly number[];

const { atan2, cos, hypot, PI, sin } = Math;
const RADIANS = PI / 180;

/** In degrees. It stays accurate near 0 and 180, where an arc cosine would not, and needs no unit vectors. */
export function angleBetween([ax, ay, az]: Vector, [bx, by, bz]: Vector): number {
  const sine = hypot(ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx);
  return atan2(sine, ax * bx + ay * by + az * bz) / RADIANS;
}

export function toCartesian({ ra, dec }: { ra: number; dec: number }): { x: number; y: number; z: number } {
  if (dec > 90 || dec < -90) throw new RangeError(`a declination is from -90 to 90 degrees, not ${dec}`);
  const longitude = ra * RADIANS;
  const latitude = dec * RADIANS;
  const radius = cos(latitude);
  return { x: radius * cos(longitude), y: radius * sin(longitude), z: sin(latitude) };
}

export function toVector(ra: number, dec: number): number[] {
  const { x, y, z } = toCartesian({ ra, dec });
  return [x, y, z];
}

export function toSpherical([x, y, z]: Vector): [ra: number, dec: number] {
  return [atan2(y, x) / RADIANS, atan2(z, hypot(x, y)) / RADIANS];
}

/** Of the second direction, seen from the first: degrees east of north, in [0, 360). */
export function positionAngle([ra0, dec0]: Vector, [ra, dec]: Vector): number {
  const [across, from, to] = [(ra - ra0) * RADIANS, dec0 * RADIANS, dec * RADIANS];
  const north = sin(to) * cos(from) - cos(to) * sin(from) * cos(across);
  return (atan2(sin(across) * cos(to), north) / RADIANS + 360) % 360;
}
