import { castFunctions } from './cast-functions.js';
import type { BuiltinFunction } from './definition.js';
import { numberFunctions } from './number-functions.js';
import { patternFunctions } from './pattern-functions.js';
import { sequenceFunctions } from './sequence-functions.js';
import { skyFunctions } from './sky-functions.js';
import { sqlFunctions } from './sql-functions.js';
import { stringFunctions } from './string-functions.js';
import { timeFunctions } from './time-functions.js';

export { AGGREGATORS, type Aggregator } from './aggregators.js';
export { ARITHMETIC } from './arithmetic.js';
export * from './compare.js';
export { constantBeside, ConstantSet, decodeConstants, encodeConstants } from './constants.js';
export { ambiguityOf, mayEqualDate, readDate } from './dates.js';
export * from './definition.js';
export { AGGREGATES_OF_ANGLES, CASTS_TO_FLOAT, checkPosition, eachInDegrees, IN_DEGREES } from './sky-functions.js';
export { ONE_MEMBER_BETWEEN } from './sql-functions.js';

export const FUNCTIONS: ReadonlyMap<string, BuiltinFunction> = new Map(
  [
    sequenceFunctions,
    numberFunctions,
    stringFunctions,
    patternFunctions,
    skyFunctions,
    timeFunctions,
    sqlFunctions,
    castFunctions,
  ].flatMap((group) => Object.entries(group)),
);
