import { dimensionOf, parseUnit } from './parse-unit.js';

/** Matches what writers put where a column has no unit. */
const NO_UNIT = /^(?:-*|none|null|unknown|n\/a|\?)$/i;
const HOURS = /^(?:h|hrs?|hours?)$/i;
/** Two spellings of the same scale may differ by this much through rounding. */
const TOLERANCE = 1e-12;

/** The unit that a label states, if it states one. */
export function statedUnit(unit: string | undefined): string | undefined {
  return unit === undefined || NO_UNIT.test(unit.trim()) ? undefined : unit;
}

/** Says how many of the second unit make one of the first, if both are known to measure the same thing. */
export function conversionFactor(from: string, to: string): number | undefined {
  if (from === to) return 1;
  const target = parseUnit(to);
  const given = parseUnit(HOURS.test(from) && dimensionOf(target) === 'deg^1' ? 'hourangle' : from);
  const factor = given.scale / target.scale;
  if (dimensionOf(given) !== dimensionOf(target) || !(factor > 0 && factor < Infinity)) return undefined;
  const power = Math.round(Math.log10(factor));
  const exact = Math.abs(Math.log10(factor) - power) < TOLERANCE ? Number(`1e${power}`) : factor;
  // A surface brightness in magnitudes is a logarithm, so another area shifts it.
  return exact !== 1 && target.powers.mag && target.powers.deg ? undefined : exact;
}

/** Says how many degrees make one of a declared unit. Gives undefined if the unit is no known angle. */
export function degreesPer(unit: string): number | undefined {
  return conversionFactor(statedUnit(unit) ?? 'deg', 'deg');
}

/** Multiplies by a factor. A power of ten moves the decimal point instead, so that 2300 GeV are exactly 2.3 TeV. */
export function converterFor(factor: number): (value: number) => number {
  const power = Math.round(Math.log10(factor));
  if (factor !== Number(`1e${power}`)) return (value) => value * factor;
  return (value) => {
    if (!Number.isFinite(value)) return value;
    const [digits, exponent] = value.toExponential().split('e');
    return Number(`${digits}e${Number(exponent) + power}`);
  };
}
