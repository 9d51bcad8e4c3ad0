export { decodedFor, decodedForSieve, handsOnItems, testedColumnsOf } from './decoding.js';
export { atomOf, type SieveTerm } from './implication.js';
export { columnsOf, dependsOnLeadingSteps, needOf } from './need.js';
export { panesFor, remainderAfter } from './panes.js';
export { areaTestedBy } from './sky-tests.js';
export { covers, coversItems, joinColumns, unite } from './sieves.js';
