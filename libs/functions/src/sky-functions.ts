import { isNumeric, textOf, type Atomic } from '#batch';
import {
  altitude,
  ALTITUDE_MJDS,
  boxOf,
  distance,
  ECLIPTIC,
  GALACTIC,
  isInBox,
  isInPolygon,
  parseDec,
  parseRa,
  positionAngle,
  toVector,
  type Frame,
  type Moc,
  type ProbabilityMap,
  type Vector,
} from '#sky';
import { toNumeric } from './compare.js';
import { ANGLE_ROLES, define, ValueError, type AngleRole, type BuiltinFunction } from './definition.js';

/** The effort for each corner of a polygon, counted in characters read. */
const EFFORT_PER_CORNER = 64;

/** A parameter of a sky function, with a check that throws a ValueError for a number out of its range. */
interface Parameter {
  readonly role?: AngleRole;
  readonly check: (value: number) => void;
}

function within(least: number, most: number, what: string, role: AngleRole): Parameter {
  const range = most === Infinity ? `at least ${least}°` : `from ${least}° to ${most}°`;
  const check = (degrees: number): void => {
    if (!(degrees >= least && degrees <= most)) throw new ValueError(`${what} is ${range}, and this is ${degrees}°`);
  };
  return { role, check };
}

/** Positions have strict ranges, so that a sentinel or swapped arguments can't land somewhere on the sky. */
const RA = within(0, 360, 'a right ascension', 'ICRS');
const DEC = within(-90, 90, 'a declination', 'ICRS');
/** An area may be written around 0, as from -5 to 5. */
const AREA_RA = within(-360, 720, 'a right ascension', 'ICRS');
const RADIUS = within(0, Infinity, 'a radius', 'angle');
const LONGITUDE = within(-360, 360, 'a longitude', 'angle');
const LATITUDE = within(-90, 90, 'a latitude', 'angle');

function checkAltitudeTime(mjd: number): void {
  if (!(mjd >= ALTITUDE_MJDS.first && mjd <= ALTITUDE_MJDS.last))
    throw new ValueError(`the time is a Modified Julian Date from 1900 to 2100, and this is ${mjd}`);
}

export function checkPosition(ra: number, dec: number): void {
  DEC.check(dec);
  RA.check(ra);
}

/** Defines a function of angles. Constant arguments are checked at compile time, and the others on each call. */
function onAngles(
  parameters: readonly Parameter[],
  returns: 'number' | 'boolean',
  call: (...degrees: number[]) => number | boolean,
  checkTogether?: (degrees: number[]) => void,
): BuiltinFunction {
  const checks = parameters.map(({ check }) => check);
  const angles = parameters.map(({ role }) => role);
  const check: BuiltinFunction['check'] = (literals) => {
    literals.forEach((literal, i) => Number.isNaN(Number(literal)) || checks[i](Number(literal)));
    checkTogether?.(literals.map(Number));
  };
  return define({ parameters: checks.map(() => 'number' as const), angles, returns, check }, (...degrees) => {
    for (let i = 0; i < checks.length; i++) checks[i](degrees[i]);
    checkTogether?.(degrees);
    return call(...degrees);
  });
}

function cornersOf(values: readonly Atomic[]): Vector[] {
  if (values.length < 6 || values.length % 2 === 1)
    throw new ValueError(`a polygon needs a right ascension and a declination for each of three or more corners`);
  const degrees = values.map((value) => Number(toNumeric(value)));
  return Array.from({ length: values.length / 2 }, (_, i) => {
    AREA_RA.check(degrees[2 * i]);
    DEC.check(degrees[2 * i + 1]);
    return toVector(degrees[2 * i], degrees[2 * i + 1]);
  });
}

function checkCorners([, , ...literals]: readonly (string | undefined)[]): void {
  if (literals.every((literal) => literal !== undefined)) cornersOf(literals);
}

function checkRegionName([, , name]: readonly (string | undefined)[]): void {
  if (name === undefined) throw new ValueError("the last argument is a region's name in quotes");
}

function parsing(
  parse: (text: string) => number | undefined,
  { role, check }: Parameter,
  what: string,
): BuiltinFunction {
  const read = (value: Atomic): number => {
    const degrees = isNumeric(value) ? Number(value) : parse(textOf(value));
    if (degrees === undefined) throw new ValueError(`"${textOf(value)}" is no ${what}`);
    check(degrees);
    return degrees;
  };
  const checkLiteral: BuiltinFunction['check'] = ([text]) => void (text === undefined || read(text));
  return define({ parameters: ['value'], angles: [role], returns: 'number', check: checkLiteral }, (value) =>
    value === undefined ? undefined : read(value),
  );
}

function conversions(
  name: 'galactic' | 'ecliptic',
  frame: Frame,
  lon: string,
  lat: string,
): Record<string, BuiltinFunction> {
  const own = [LONGITUDE, LATITUDE].map((parameter) => ({ ...parameter, role: name }));
  return {
    [`sky:${name}-${lon}`]: onAngles([RA, DEC], 'number', (ra, dec) => frame.fromIcrs(ra, dec)[0]),
    [`sky:${name}-${lat}`]: onAngles([RA, DEC], 'number', (ra, dec) => frame.fromIcrs(ra, dec)[1]),
    [`sky:ra-from-${name}`]: onAngles(own, 'number', (l, b) => frame.toIcrs(l, b)[0]),
    [`sky:dec-from-${name}`]: onAngles(own, 'number', (l, b) => frame.toIcrs(l, b)[1]),
  };
}

/** The internal function that gives a field in degrees, for plans that compute with a sky function's argument. */
export const IN_DEGREES = 'angle:degrees';

/** The internal function that gives each of several values in degrees, and checks their frame. */
export function eachInDegrees(role: AngleRole): string {
  return `angle:each-${role}`;
}

/** The casts and the aggregates that leave an angle in its unit. */
export const CASTS_TO_FLOAT: readonly string[] = ['number', 'xs:double', 'xs:decimal', 'sql:real'];
export const AGGREGATES_OF_ANGLES: readonly string[] = ['avg', 'min', 'max', 'first', 'last'];

export const skyFunctions: Record<string, BuiltinFunction> = {
  ...Object.fromEntries(
    ANGLE_ROLES.map((role) => [
      eachInDegrees(role),
      define({ parameters: ['values'], angles: [role], returns: 'any' }, (degrees) => degrees),
    ]),
  ),
  [IN_DEGREES]: define({ parameters: ['number'], angles: ['angle'], returns: 'number' }, (degrees) => degrees),
  'sky:distance': onAngles([RA, DEC, RA, DEC], 'number', distance),
  'sky:position-angle': onAngles([RA, DEC, RA, DEC], 'number', positionAngle),
  'sky:altitude': onAngles([RA, DEC, { check: checkAltitudeTime }, LONGITUDE, LATITUDE], 'number', altitude),
  'sky:in-cone': onAngles(
    [RA, DEC, AREA_RA, DEC, RADIUS],
    'boolean',
    (ra, dec, ra0, dec0, radius) => Math.abs(dec - dec0) <= 2 * radius && distance(ra, dec, ra0, dec0) <= radius,
  ),
  'sky:in-box': onAngles(
    [RA, DEC, AREA_RA, AREA_RA, DEC, DEC],
    'boolean',
    (ra, dec, raFrom, raTo, decFrom, decTo) => isInBox(ra, dec, boxOf(raFrom, raTo, decFrom, decTo)),
    ([, , , , decFrom, decTo]) => {
      if (decFrom > decTo) throw new ValueError('a box has its southern declination first');
    },
  ),
  'sky:in-polygon': define(
    {
      parameters: ['number', 'number', 'values'],
      angles: ['ICRS', 'ICRS', 'ICRS'],
      variadic: true,
      returns: 'boolean',
      check: checkCorners,
    },
    (ra, dec, ...corners) => (checkPosition(ra, dec), isInPolygon(toVector(ra, dec), cornersOf(corners.flat()))),
    (_, __, ...corners) => corners.flat().length * EFFORT_PER_CORNER,
  ),
  'sky:in-region': define(
    {
      parameters: ['number', 'number', 'region'],
      angles: ['ICRS', 'ICRS'],
      returns: 'boolean',
      check: checkRegionName,
    },
    (ra, dec, region) => (checkPosition(ra, dec), (region as Moc).contains(ra, dec)),
  ),
  'sky:credible-level': define(
    { parameters: ['number', 'number', 'region'], angles: ['ICRS', 'ICRS'], returns: 'number', check: checkRegionName },
    (ra, dec, region) => (checkPosition(ra, dec), (region as ProbabilityMap).credibleLevel(ra, dec)),
  ),
  'sky:ra': parsing(parseRa, RA, 'right ascension from 00:00:00 to 24:00:00'),
  'sky:dec': parsing(parseDec, DEC, 'declination from -90:00:00 to +90:00:00'),
  ...conversions('galactic', GALACTIC, 'l', 'b'),
  ...conversions('ecliptic', ECLIPTIC, 'lon', 'lat'),
};
