export * from './bounded-cache.js';
export * from './compression.js';
export * from './log-errors.js';
export * from './newer-format.js';
export * from './once-per-object.js';
export * from './shared-call.js';
export * from './suggest.js';
export * from './topics.js';
