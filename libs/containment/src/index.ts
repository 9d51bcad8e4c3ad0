export { decodedFor, decodedForSieve, testedColumnsOf } from './decoding.js';
export { atomOf, type Term } from './implication.js';
export { columnsOf, needOf } from './need.js';
export { panesFor, remainderAfter } from './panes.js';
export { covers, coversItems, joinColumns, unite } from './sieves.js';
