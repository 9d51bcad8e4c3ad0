import { formatNumeric, textOf, type Atomic, type Numeric } from '#batch';
import { toBoolean } from './compare.js';
import { define, ValueError, type BuiltinFunction } from './definition.js';
import { halfAwayFromZero, roundTo } from './number-functions.js';

/* SQL's CAST. A value that its type can't hold is reported, and gives NULL. */

function truthValueOf(value: Atomic): boolean {
  const truth = toBoolean(value);
  if (truth === undefined) throw new ValueError(`"${textOf(value)}" is neither true nor false`);
  return truth;
}

function toInteger(value: Numeric, bits: number): Numeric {
  const whole = roundTo(value, 0, halfAwayFromZero);
  const limit = 2 ** (bits - 1);
  if (whole >= -limit && whole < limit) return whole;
  throw new ValueError(`${formatNumeric(value)} is out of range for an integer of ${bits} bits`);
}

function toDecimal(value: Numeric, precision: number, scale: number): Numeric {
  const rounded = roundTo(value, scale, halfAwayFromZero);
  const limit = Number(`1e${precision - scale}`);
  if (rounded > -limit && rounded < limit) return rounded;
  throw new ValueError(`${formatNumeric(value)} is out of range for NUMERIC(${precision}, ${scale})`);
}

function toReal(value: number): number {
  const real = Math.fround(value);
  const isLost = Number.isFinite(value) && value !== 0 && (real === 0 || !Number.isFinite(real));
  if (isLost) throw new ValueError(`${value} is out of range for REAL`);
  return real;
}

export const castFunctions: Record<string, BuiltinFunction> = {
  'sql:boolean': define({ parameters: ['value'], returns: 'any' }, (value) =>
    value === undefined ? undefined : truthValueOf(value),
  ),
  'sql:integer': define({ parameters: ['numeric', 'number'], returns: 'number' }, toInteger),
  'sql:decimal': define({ parameters: ['numeric', 'number', 'number'], returns: 'number' }, toDecimal),
  'sql:real': define({ parameters: ['number'], returns: 'number' }, toReal),
};
