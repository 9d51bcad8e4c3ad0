import { readFileSync } from 'node:fs';
import { inputs, operator, outputs, parameters, plan } from './plan-xml.js';

export const PHOTONS = readFileSync('examples/photons.xml', 'utf8');

/** The cone of examples/plans/cone.xml, in degrees. */
const RA = 128.836;
const DEC = -45.176;
const RADIUS = 3;
const SIGMA = 0.25;
const sin = (degrees: number) => Math.sin((degrees * Math.PI) / 180);
const cos = (degrees: number) => sin(90 - degrees);
const inDegrees = (radians: number) => (radians * 180) / Math.PI;
const X = cos(DEC) * cos(RA);
const Y = cos(DEC) * sin(RA);
const Z = sin(DEC);

const java = (id: string, reads: string, name: string, body: string) =>
  operator('external', id, reads, `codebase="@GAVO_JAR@" name="org.gavo.streamoperators.${name}"`, body);

const transform = java(
  'transform',
  'photons',
  'CoordinateStreamIterator',
  inputs('photons', 'RA ./coord/cel/ra', 'DEC ./coord/cel/dec') +
    outputs(...['x', 'y', 'z'].map((axis, i) => `cartesianCoordinates[${i}] ./unit/@${axis}`)),
);
const cone = java(
  'cone',
  '#points',
  'SimpleConeSearchStreamIterator',
  inputs('points', 'POINT_X ./unit/@x', 'POINT_Y ./unit/@y', 'POINT_Z ./unit/@z') +
    parameters({ CENTER_X: X, CENTER_Y: Y, CENTER_Z: Z, SEARCH_RADIUS: RADIUS }),
);
const offset = java(
  'offset',
  '#inside',
  'SimpleMahalanobisDistanceIterator',
  inputs('inside', 'POINT ./unit/@*', 'SPHERIC[0] ./coord/cel/ra', 'SPHERIC[1] ./coord/cel/dec') +
    outputs('DISTANCE ./offset/distance', 'POS_ANGLE ./offset/angle') +
    parameters({ REF_X: X, REF_Y: Y, REF_Z: Z, SIGMA }),
);

export const A_STAR_PLAN = plan('offsets', 3, offset, plan('inside', 2, cone, plan('points', 1, transform)));

export const A_STAR_QUERY = `for $p in stream("photons")
  let $v := ext:transform($p/coord/cel/ra, $p/coord/cel/dec)
  where ext:cone($v/x, $v/y, $v/z, ${RA}, ${DEC}, ${RADIUS})
  return let $o := ext:mahalanobis($p/coord/cel/ra, $p/coord/cel/dec, ${RA}, ${DEC}, ${SIGMA})
  return <near><time>{data($p/det-time)}</time>{$o/distance}{$o/angle}</near>`;

/** By the haversine and the four-part formula, which the plugin doesn't use. */
export function photonsNear() {
  return [...PHOTONS.matchAll(/<ra>(.*?)<.*?<dec>(.*?)<.*?<det-time>(.*?)</g)]
    .map((match) => {
      const [ra, dec, time] = match.slice(1).map(Number);
      const haversine = sin((dec - DEC) / 2) ** 2 + cos(dec) * cos(DEC) * sin((ra - RA) / 2) ** 2;
      const angle = Math.atan2(sin(ra - RA), (cos(DEC) * sin(dec)) / cos(dec) - sin(DEC) * cos(ra - RA));
      return { time, degrees: inDegrees(2 * Math.asin(Math.sqrt(haversine))), angle: (inDegrees(angle) + 360) % 360 };
    })
    .filter(({ degrees }) => degrees < RADIUS);
}

export function expectNear(rows: unknown[], sigma = SIGMA) {
  expect(rows.length).toBeGreaterThan(10);
  expect(rows).toEqual(
    photonsNear().map(({ time, degrees, angle }) => ({
      time,
      distance: expect.closeTo(degrees / sigma, 8),
      angle: expect.closeTo(angle, 8),
    })),
  );
}
