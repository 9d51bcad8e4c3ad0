import { ECLIPTIC, Frame } from './frames.js';
import { distance, RADIAN, toAngles, toVector } from './sphere.js';

/* This uses the largest terms of the series in the IERS Conventions (2010), chapter 5. UTC stands for UT1 and TT. */

const ARCSECOND = RADIAN / 3600;
const MJD_OF_J2000 = 51_544.5;
const CENTURY_DAYS = 36_525;
/** The Earth's speed, as a share of light's. */
const ABERRATION = 20.4955 * ARCSECOND;

/** Altitudes are valid from 1900 to 2100. Further off, the terms that are left out add up. */
export const ALTITUDE_MJDS = { first: 15_020, last: 88_069 };

/** Gives the Sun's mean longitude in degrees, which is at most 2° from the true one. */
function meanSunLongitude(centuries: number): number {
  return 280.4665 + 36_000.7698 * centuries;
}

/** The Earth's equator after precession and nutation, with the origin that its rotation is counted from. */
function equatorAt(centuries: number): Frame {
  const moonNode = (125.0446 - 1934.1363 * centuries) * RADIAN;
  const twiceSun = 2 * meanSunLongitude(centuries) * RADIAN;
  const x =
    ((2004.192 - 0.43 * centuries) * centuries - 6.844 * Math.sin(moonNode) - 0.524 * Math.sin(twiceSun)) * ARCSECOND;
  const y = (-22.407 * centuries ** 2 + 9.205 * Math.cos(moonNode) + 0.573 * Math.cos(twiceSun)) * ARCSECOND;
  const z = Math.sqrt(1 - x * x - y * y);
  return new Frame([1 - (x * x) / (1 + z), (-x * y) / (1 + z), -x], [x, y, z]);
}

/** Where a direction appears from the moving Earth. */
function withAberration(ra: number, dec: number, centuries: number): [ra: number, dec: number] {
  const [x, y, z] = toVector(ra, dec);
  const ahead = toVector(...ECLIPTIC.toIcrs(meanSunLongitude(centuries) - 90, 0));
  return toAngles([x + ABERRATION * ahead[0], y + ABERRATION * ahead[1], z + ABERRATION * ahead[2]]);
}

/** Gives the degrees above the horizon, without refraction, at a geodetic longitude (to the east) and latitude. */
export function altitude(ra: number, dec: number, mjd: number, longitude: number, latitude: number): number {
  const days = mjd - MJD_OF_J2000;
  const centuries = days / CENTURY_DAYS;
  const rotation = 360 * ((0.779057273264 + 1.0027378119113546 * days) % 1);
  return (
    90 -
    distance(...equatorAt(centuries).fromIcrs(...withAberration(ra, dec, centuries)), rotation + longitude, latitude)
  );
}
