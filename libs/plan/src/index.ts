export * from './expression.js';
export * from './logical-plan.js';
export * from './parts.js';
export * from './print.js';
export * from './query-error.js';
export * from './result-columns.js';
export * from './suggest.js';
