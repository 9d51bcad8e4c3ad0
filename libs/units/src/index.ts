export { conversionFactor, converterFor, degreesPer, statedUnit } from './conversion.js';
