export * from './placement.js';
export * from './split.js';
