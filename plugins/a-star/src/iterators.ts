import { defineOperator } from 'starglobe/sdk';
import { DIRECTION, OFFSET, POINT, RADIUS, SIGMA } from './functions.js';
import { angleBetween, positionAngle, toSpherical, toVector, type Vector } from './sphere.js';

/* The same three steps, under the names that the thesis's plans use for them and for their variables. */

const PACKAGE = 'org.gavo.streamoperators';
const XYZ = { type: 'number', list: true, description: 'x, y and z on the unit sphere.' } as const;

function direction(vector: Vector): Vector {
  if (vector.length !== 3 || Math.hypot(...vector) === 0)
    throw new RangeError(`(${vector.join(', ')}) is no direction`);
  return vector;
}

export const CoordinateStreamIterator = defineOperator({
  description: 'Adds its point on the unit sphere to each item.',
  aliases: [`${PACKAGE}.CoordinateStreamIterator`],
  pure: true,
  inputs: { items: { RA: DIRECTION.ra, DEC: DIRECTION.dec } },
  outputs: { cartesianCoordinates: XYZ },
  open: ({ writer }) => ({ next: ({ RA, DEC }) => writer.forward({ cartesianCoordinates: toVector(RA, DEC) }) }),
});

export const SimpleConeSearchStreamIterator = defineOperator({
  description: 'Keeps the items that are less than a radius from a centre.',
  aliases: [`${PACKAGE}.SimpleConeSearchStreamIterator`],
  pure: true,
  inputs: { items: { POINT_X: POINT.x, POINT_Y: POINT.y, POINT_Z: POINT.z } },
  parameters: { CENTER_X: POINT.x, CENTER_Y: POINT.y, CENTER_Z: POINT.z, SEARCH_RADIUS: RADIUS },
  outputs: {},
  open({ parameters: { CENTER_X, CENTER_Y, CENTER_Z, SEARCH_RADIUS }, writer }) {
    const centre = direction([CENTER_X, CENTER_Y, CENTER_Z]);
    return {
      next({ POINT_X, POINT_Y, POINT_Z }) {
        if (angleBetween(centre, direction([POINT_X, POINT_Y, POINT_Z])) < SEARCH_RADIUS) writer.forward();
      },
    };
  },
});

export const SimpleMahalanobisDistanceIterator = defineOperator({
  description: 'Adds its Mahalanobis distance and position angle from a reference to each item.',
  aliases: [`${PACKAGE}.SimpleMahalanobisDistanceIterator`],
  pure: true,
  inputs: {
    items: {
      POINT: XYZ,
      SPHERIC: { type: 'number', list: true, unit: 'deg', description: 'Right ascension and declination.' },
    },
  },
  parameters: { REF_X: POINT.x, REF_Y: POINT.y, REF_Z: POINT.z, SIGMA },
  outputs: { DISTANCE: OFFSET.distance, POS_ANGLE: OFFSET.angle },
  open({ parameters: { REF_X, REF_Y, REF_Z, SIGMA: sigma }, writer }) {
    const reference = direction([REF_X, REF_Y, REF_Z]);
    const origin = toSpherical(reference);
    return {
      next({ POINT: point, SPHERIC }) {
        if (SPHERIC.length !== 2) throw new RangeError('SPHERIC needs a right ascension and a declination');
        writer.forward({
          DISTANCE: angleBetween(reference, direction(point)) / sigma,
          POS_ANGLE: positionAngle(origin, SPHERIC),
        });
      },
    };
  },
});
