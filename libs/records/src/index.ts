export { kindOf } from './envelope.js';
export * from './flow.js';
export * from './frames.js';
export * from './items.js';
export * from './parcel.js';
export * from './progress.js';
export * from './region.js';
export * from './results.js';
export * from './signatures.js';
