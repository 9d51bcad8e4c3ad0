import { fitScale, minimize, type Range, type Scaled } from './chi-square.js';
import type { Point } from './photometry.js';

/** The member of a class that fits best. */
export interface Fit extends Scaled {
  readonly class: string;
  readonly parameter?: number;
  readonly dof: number;
}

/** The temperatures of the Morgan-Keenan classes, in kelvin. */
export const TEMPERATURES: Readonly<Record<string, Range>> = {
  O: [30_000, 60_000],
  B: [10_000, 30_000],
  A: [7500, 10_000],
  F: [6000, 7500],
  G: [5000, 6000],
  K: [3500, 5000],
  M: [2000, 3500],
};

const [PLANCK, LIGHT, BOLTZMANN] = [6.62607015e-34, 299_792_458, 1.380649e-23];
const [MICRON, JANSKY] = [1e-6, 1e-26];
const FIRST_CONSTANT = (2 * PLANCK * LIGHT) / MICRON ** 3 / JANSKY;
const SECOND_CONSTANT = (PLANCK * LIGHT) / BOLTZMANN / MICRON;

type Family = (parameter: number) => (wavelength: number) => number;

/** In janskys per steradian. */
const blackBody: Family = (kelvin) => (wavelength) =>
  FIRST_CONSTANT / (wavelength * wavelength * wavelength * Math.expm1(SECOND_CONSTANT / (wavelength * kelvin)));

const powerLaw: Family = (index) => (wavelength) => wavelength ** -index;

function fitFamily(points: readonly Point[], name: string, family: Family, range: Range): Fit {
  const parameter = minimize((own) => fitScale(points, family(own)).chiSquare, range);
  return { class: name, parameter, dof: points.length - 2, ...fitScale(points, family(parameter)) };
}

export function fitBlackBodies(points: readonly Point[]): Fit[] {
  return Object.entries(TEMPERATURES).map(([name, range]) => fitFamily(points, name, blackBody, range));
}

export function fitPowerLaw(points: readonly Point[], indices: Range): Fit {
  return fitFamily(points, 'power law', powerLaw, indices);
}
