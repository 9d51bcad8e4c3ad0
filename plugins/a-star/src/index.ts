export { cone, mahalanobis, transform } from './functions.js';
export * from './iterators.js';
