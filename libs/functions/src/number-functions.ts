import { fromBigInt, type Numeric } from '#batch';
import { toNumeric } from './compare.js';
import { define, type BuiltinFunction } from './definition.js';

/** Moves the decimal point in the number's shortest decimal form, so that 1.005 rounds as it reads. */
function shift(value: number, places: number): number {
  const [mantissa, exponent] = value.toExponential().split('e');
  return Number(`${mantissa}e${Number(exponent) + places}`);
}

export function roundTo(value: Numeric, places: number, round: (value: number) => number): Numeric {
  if ((typeof value === 'bigint' && places >= 0) || !Number.isFinite(Number(value))) return value;
  if (places === 0) return round(Number(value));
  const shifted = shift(Number(value), places);
  return Number.isFinite(shifted) ? shift(round(shifted), -places) : value;
}

export function rounding(round: (value: number) => number): BuiltinFunction {
  return define({ parameters: ['numeric', 'number'], optional: 1, returns: 'number' }, (value, precision = 0) =>
    roundTo(value, Math.trunc(precision), round),
  );
}

export function halfAwayFromZero(value: number): number {
  return Math.sign(value) * Math.round(Math.abs(value));
}

function halfToEven(value: number): number {
  return Math.abs(value % 1) === 0.5 ? 2 * Math.round(value / 2) : Math.round(value);
}

function toWhole(round: (value: number) => number): BuiltinFunction {
  return define({ parameters: ['numeric'], returns: 'number' }, (value) =>
    typeof value === 'bigint' ? value : round(value),
  );
}

function unary(apply: (value: number) => number): BuiltinFunction {
  return define({ parameters: ['number'], returns: 'number' }, apply);
}

function binary(apply: (a: number, b: number) => number): BuiltinFunction {
  return define({ parameters: ['number', 'number'], returns: 'number' }, apply);
}

function absolute(value: Numeric): Numeric {
  return typeof value === 'bigint' ? fromBigInt(value < 0n ? -value : value) : Math.abs(value);
}

export const numberFunctions: Record<string, BuiltinFunction> = {
  // `number` is the one way to try text as a number without having the item reported.
  number: define({ parameters: ['value'], usesContext: true, returns: 'number' }, (value) =>
    value === undefined ? undefined : toNumeric(value),
  ),
  abs: define({ parameters: ['numeric'], returns: 'number' }, absolute),
  floor: toWhole(Math.floor),
  ceiling: toWhole(Math.ceil),
  round: rounding(Math.round),
  'round-half-to-even': rounding(halfToEven),
  'xs:integer': toWhole(Math.trunc),
  'xs:decimal': define({ parameters: ['numeric'], returns: 'number' }, (value) => value),
  'xs:double': unary((value) => value),
  'math:pi': define({ parameters: [], returns: 'number' }, () => Math.PI),
  'math:sqrt': unary(Math.sqrt),
  'math:exp': unary(Math.exp),
  'math:exp10': unary((value) =>
    Number.isInteger(value) && Math.abs(value) < 400 ? Number(`1e${value}`) : 10 ** value,
  ),
  'math:log': unary(Math.log),
  'math:log10': unary(Math.log10),
  'math:pow': binary(Math.pow),
  'math:sin': unary(Math.sin),
  'math:cos': unary(Math.cos),
  'math:tan': unary(Math.tan),
  'math:asin': unary(Math.asin),
  'math:acos': unary(Math.acos),
  'math:atan': unary(Math.atan),
  'math:atan2': binary(Math.atan2),
};
