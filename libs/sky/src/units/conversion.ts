import { dimensionOf, parseUnit } from './parse-unit.js';

/** What writers put where a column has no unit. */
const NO_UNIT = /^(?:-*|none|null|unknown|n\/a|\?)$/i;
const HOURS = /^(?:h|hrs?|hours?)$/i;
/** Two ways to the same scale differ by rounding. */
const TOLERANCE = 1e-12;

/** The unit that a label states, if it states one. */
export function statedUnit(unit: string | undefined): string | undefined {
  return unit === undefined || NO_UNIT.test(unit.trim()) ? undefined : unit;
}

/** How many of the second unit make one of the first. Undefined unless both are known to measure the same thing. */
export function conversionFactor(from: string, to: string): number | undefined {
  if (from === to) return 1;
  const target = parseUnit(to);
  const source = parseUnit(HOURS.test(from) && dimensionOf(target) === 'deg^1' ? 'hourangle' : from);
  const factor = source.scale / target.scale;
  if (dimensionOf(source) !== dimensionOf(target) || !(factor > 0 && factor < Infinity)) return undefined;
  const power = Math.round(Math.log10(factor));
  const exact = Math.abs(Math.log10(factor) - power) < TOLERANCE ? Number(`1e${power}`) : factor;
  // A surface brightness in magnitudes is a logarithm, so another area shifts it.
  return exact !== 1 && target.powers.mag && target.powers.deg ? undefined : exact;
}

/** How many degrees one of a declared unit is. Undefined if the unit is no known angle. */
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
