export * from './areas.js';
export * from './frames.js';
export { coverCone, SHORT_ORDER, shortPixelAt } from './healpix.js';
export * from './position-index.js';
export * from './regions.js';
export * from './sexagesimal.js';
export { distance, isInPolygon, positionAngle, toVector, type Vector } from './sphere.js';
export * from './time.js';
export { lowerBound } from './search.js';
