export { assembleSed, numberRows } from './assemble.js';
export { classifySed } from './classify.js';
export { toFluxes } from './magnitudes.js';
