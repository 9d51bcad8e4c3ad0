export type Vector = readonly number[];

export const RADIANS = Math.PI / 180;

/** In degrees. It stays accurate near 0 and 180, where an arc cosine would not, and needs no unit vectors. */
export function angleBetween([ax, ay, az]: Vector, [bx, by, bz]: Vector): number {
  const sine = Math.hypot(ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx);
  return Math.atan2(sine, ax * bx + ay * by + az * bz) / RADIANS;
}

export function toCartesian({ ra, dec }: { ra: number; dec: number }): { x: number; y: number; z: number } {
  if (dec > 90 || dec < -90) throw new RangeError(`a declination is from -90 to 90 degrees, not ${dec}`);
  const radius = Math.cos(dec * RADIANS);
  return { x: radius * Math.cos(ra * RADIANS), y: radius * Math.sin(ra * RADIANS), z: Math.sin(dec * RADIANS) };
}

export function toVector(ra: number, dec: number): number[] {
  const { x, y, z } = toCartesian({ ra, dec });
  return [x, y, z];
}

export function toSpherical([x, y, z]: Vector): [ra: number, dec: number] {
  return [Math.atan2(y, x) / RADIANS, Math.atan2(z, Math.hypot(x, y)) / RADIANS];
}

/** Of the second direction, seen from the first: degrees east of north, in [0, 360). */
export function positionAngle([ra0, dec0]: Vector, [ra, dec]: Vector): number {
  const [across, from, to] = [(ra - ra0) * RADIANS, dec0 * RADIANS, dec * RADIANS];
  const north = Math.sin(to) * Math.cos(from) - Math.cos(to) * Math.sin(from) * Math.cos(across);
  return (Math.atan2(Math.sin(across) * Math.cos(to), north) / RADIANS + 360) % 360;
}
