import { defineFunction } from 'starglobe/sdk';
import { fitScale, tailProbability } from './chi-square.js';
import { fitBlackBodies, fitPowerLaw, TEMPERATURES, type Fit } from './families.js';
import { isPositive, PHOTOMETRY, toPoints, type Point } from './photometry.js';
import { fitLibrary, readLibrary, TEMPLATES } from './templates.js';

/** A scale and one parameter pass through any two. */
const WAVELENGTHS_MIN = 3;
const POOR_PROBABILITY = 0.001;
const RANGES = Object.entries(TEMPERATURES).map(([name, [coolest, hottest]]) => `${name} ${coolest} to ${hottest}`);

function usablePoints(points: readonly Point[], errorFloor: number): Point[] {
  return points
    .filter(({ flux, error }) => Number.isFinite(flux) && isPositive(error))
    .map((point) => ({ ...point, error: Math.hypot(point.error, errorFloor * point.flux) }));
}

function statusOf(points: readonly Point[], ranked: readonly Fit[], isComplete: boolean, margin: number): string {
  if (ranked.length === 0) return 'no template';
  const [{ chiSquare, dof }, ...others] = ranked;
  if (!(tailProbability(chiSquare, dof) >= POOR_PROBABILITY)) return 'poor fit';
  const rivals = [...others, fitScale(points, () => 0)];
  return isComplete && rivals.every((rival) => rival.chiSquare - chiSquare >= margin) ? 'clear' : 'ambiguous';
}

function columnsOf(fits: readonly Fit[]): { [Name in keyof Required<Fit>]: Fit[Name][] } {
  return {
    class: fits.map((fit) => fit.class),
    parameter: fits.map((fit) => fit.parameter),
    scale: fits.map((fit) => fit.scale),
    chiSquare: fits.map((fit) => fit.chiSquare),
    dof: fits.map((fit) => fit.dof),
  };
}

export const classifySed = defineFunction({
  description: `Ranks classes of spectra by their chi-square against an object's photometry, best first.

    Each class is fitted with a free scale and its best parameter. The Morgan-Keenan classes are black bodies, with
    temperatures in kelvin of ${RANGES.join(', ')}. The class "power law" has a flux density that goes as the frequency to
    the power of its index. Your own templates are the columns of a table, such as catalog("templates")/flux, and are
    interpolated linearly. Spectra are taken at each point's wavelength, with no filter curve, reddening or upper limits.

    The status is the first of these that holds. "too few points": fewer than ${WAVELENGTHS_MIN} wavelengths can be used, and
    nothing is ranked. "no template": no class could be fitted. "poor fit": the best chi-square has a chance below
    ${POOR_PROBABILITY}. "ambiguous": another class, or no source at all, is within the margin, or a template is untried.
    Otherwise it is "clear". Lists of different lengths, and a fault in the templates, set the item aside.`,
  pure: true,
  inputs: {
    wavelength: PHOTOMETRY.wavelength,
    flux: { ...PHOTOMETRY.flux, optional: true },
    error: { ...PHOTOMETRY.error, optional: true },
    ...TEMPLATES,
  },
  parameters: {
    best: { type: 'integer', description: 'How many classes to give.', default: 3, min: 1 },
    margin: {
      type: 'number',
      description: 'By how much chi-square a clear class leads. 4 is two sigma.',
      default: 4,
      min: 0,
    },
    errorFloor: {
      type: 'number',
      description: 'A share of each flux density that is added to its error in quadrature, for what the spectra lack.',
      default: 0,
      min: 0,
      max: 1,
    },
    blackBodies: { type: 'boolean', description: 'Whether to try the Morgan-Keenan classes.', default: true },
    powerLaws: { type: 'boolean', description: 'Whether to try power laws.', default: true },
    lowestIndex: { type: 'number', description: 'Of the power laws.', default: -3, min: -10, max: 10 },
    highestIndex: { type: 'number', description: 'Of the power laws.', default: 3, min: -10, max: 10 },
  },
  outputs: {
    status: { type: 'string', description: 'How far the first class can be trusted; see above.' },
    points: { type: 'integer', description: 'How many points could be used.' },
    ignored: { type: 'integer', description: 'How many had no flux density, or no error above 0.' },
    class: { type: 'string', list: true, description: 'The best classes.' },
    parameter: {
      type: 'number',
      list: true,
      optional: true,
      description: 'For each, the best temperature, index or templateParameter.',
    },
    scale: {
      type: 'number',
      list: true,
      description: "A black body's solid angle in sr, a power law's Jy at 1 um, or a template's factor.",
    },
    chiSquare: { type: 'number', list: true, description: 'Of that fit; not reduced.' },
    dof: {
      type: 'integer',
      list: true,
      description: 'Its degrees of freedom: the points less 2, or less 1 for a class of one template.',
    },
    untried: {
      type: 'string',
      list: true,
      description: "The classes with a template that doesn't span the points' wavelengths, and so was left out.",
    },
  },
  call(
    { wavelength, flux = [], error = [], ...templates },
    { best, margin, errorFloor, blackBodies, powerLaws, lowestIndex, highestIndex },
  ) {
    if (lowestIndex > highestIndex) throw new RangeError('lowestIndex is above highestIndex');
    const [all, library] = [toPoints({ wavelength, flux, error }), readLibrary(templates)];
    const points = usablePoints(all, errorFloor);
    const counts = { points: points.length, ignored: all.length - points.length };
    if (new Set(points.map((point) => point.wavelength)).size < WAVELENGTHS_MIN)
      return { status: 'too few points', ...counts, ...columnsOf([]), untried: [] };

    const { fits, untried } = fitLibrary(points, library);
    if (blackBodies) fits.push(...fitBlackBodies(points));
    if (powerLaws) fits.push(fitPowerLaw(points, [lowestIndex, highestIndex]));
    fits.sort((a, b) => a.chiSquare - b.chiSquare);
    const status = statusOf(points, fits, untried.length === 0, margin);
    return { status, ...counts, ...columnsOf(fits.slice(0, best)), untried };
  },
});
