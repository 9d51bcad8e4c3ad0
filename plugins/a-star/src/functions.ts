import { defineFunction } from 'starglobe/sdk';
import { angleBetween, positionAngle, toCartesian, toVector } from './sphere.js';

export const DIRECTION = {
  ra: { type: 'number', unit: 'deg', description: 'Right ascension.' },
  dec: { type: 'number', unit: 'deg', description: 'Declination.' },
} as const;

export const POINT = {
  x: { type: 'number', description: 'Towards RA 0 on the equator.' },
  y: { type: 'number', description: 'Towards RA 90 on the equator.' },
  z: { type: 'number', description: 'Towards the north pole.' },
} as const;

export const RADIUS = { type: 'number', unit: 'deg', description: "The cone's radius.", min: 0, max: 180 } as const;
export const SIGMA = {
  type: 'number',
  unit: 'deg',
  description: 'The error of a position.',
  default: 1,
  min: 1e-12,
} as const;

export const OFFSET = {
  distance: { type: 'number', description: 'The angle to the reference, divided by sigma.' },
  angle: { type: 'number', unit: 'deg', description: 'The position angle at the reference, east of north.' },
} as const;

const REFERENCE = {
  ra0: { ...DIRECTION.ra, description: "The reference's right ascension." },
  dec0: { ...DIRECTION.dec, description: "The reference's declination.", min: -90, max: 90 },
} as const;

export const transform = defineFunction({
  description: 'A direction as a point on the unit sphere.',
  pure: true,
  inputs: DIRECTION,
  outputs: POINT,
  call: toCartesian,
});

export const cone = defineFunction({
  description: 'Whether a point is less than a radius from a reference.',
  pure: true,
  inputs: POINT,
  parameters: { ...REFERENCE, radius: RADIUS },
  outputs: { inside: { type: 'boolean', description: 'It is.' } },
  call: ({ x, y, z }, { ra0, dec0, radius }) => ({ inside: angleBetween([x, y, z], toVector(ra0, dec0)) < radius }),
});

export const mahalanobis = defineFunction({
  description: 'How far, in units of a circular error, and in which direction a position is from a reference.',
  pure: true,
  inputs: DIRECTION,
  parameters: { ...REFERENCE, sigma: SIGMA },
  outputs: OFFSET,
  call: ({ ra, dec }, { ra0, dec0, sigma }) => ({
    distance: angleBetween(toVector(ra, dec), toVector(ra0, dec0)) / sigma,
    angle: positionAngle([ra0, dec0], [ra, dec]),
  }),
});
