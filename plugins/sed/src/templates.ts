import type { Values } from 'starglobe/sdk';
import { fitScale } from './chi-square.js';
import type { Fit } from './families.js';
import { requireEqualLengths, requirePositive, type Point } from './photometry.js';

const COLUMN = { type: 'number', list: true, optional: true } as const;

/** The columns of a table that has a row for each sample of each template. */
export const TEMPLATES = {
  templateClass: { ...COLUMN, type: 'string', description: 'For each sample of your own templates, its class.' },
  templateWavelength: { ...COLUMN, unit: 'um', description: 'Its wavelength, in any order.' },
  templateFlux: { ...COLUMN, description: 'Its flux density for each unit of frequency, at any scale.' },
  templateParameter: { ...COLUMN, description: 'What tells the templates of one class apart, such as a redshift.' },
} as const;

/** By rising wavelength. */
type Template = (readonly [wavelength: number, flux: number])[];
/** The templates of each class, by their parameters. */
export type Library = Map<string, Map<number | undefined, Template>>;

export function readLibrary(columns: Values<typeof TEMPLATES>): Library {
  const { templateClass = [], templateWavelength = [], templateFlux = [], templateParameter = [] } = columns;
  requireEqualLengths({ templateClass, templateWavelength, templateFlux });
  if (templateParameter.length > 0) requireEqualLengths({ templateClass, templateParameter });
  const library: Library = new Map();
  templateClass.forEach((name, i) => {
    const [flux, parameter] = [templateFlux[i], templateParameter[i]];
    if (name === undefined) throw new RangeError(`sample ${i + 1} of the templates has no class`);
    if (flux === undefined || !Number.isFinite(flux))
      throw new RangeError(`sample ${i + 1} of the templates has no finite flux`);
    const templates = library.get(name) ?? new Map<number | undefined, Template>();
    const template = templates.get(parameter) ?? [];
    template.push([requirePositive('templateWavelength', templateWavelength[i]), flux]);
    library.set(name, templates.set(parameter, template));
  });
  for (const [name, templates] of library) {
    for (const template of templates.values()) {
      const twice = template.sort(([a], [b]) => a - b).find(([own], i) => i > 0 && own === template[i - 1][0]);
      if (twice)
        throw new RangeError(`the template "${name}" has ${twice[0]} um twice; a templateParameter tells two apart`);
    }
  }
  return library;
}

/** A table in single precision may miss a band's wavelength by this share. */
const ROUNDING = 1e-6;

function covers(template: Template, { wavelength }: Point): boolean {
  return (
    template[0][0] <= wavelength * (1 + ROUNDING) && template[template.length - 1][0] >= wavelength * (1 - ROUNDING)
  );
}

function interpolate(template: Template, wavelength: number): number {
  const above = template.findIndex(([own]) => own >= wavelength);
  if (above === 0) return template[0][1];
  if (above < 0) return template[template.length - 1][1];
  const [[from, before], [to, after]] = [template[above - 1], template[above]];
  return before + ((after - before) * (wavelength - from)) / (to - from);
}

/** A template that lacks a point's wavelength is not fitted, since its chi-square would be over other points. */
export function fitLibrary(points: readonly Point[], library: Library): { fits: Fit[]; untried: string[] } {
  const [fits, untried] = [[] as Fit[], [] as string[]];
  for (const [name, templates] of library) {
    const usable = [...templates].filter(([, template]) => points.every((point) => covers(template, point)));
    if (usable.length < templates.size) untried.push(name);
    const dof = points.length - (usable.length > 1 ? 2 : 1);
    const members = usable.map(([parameter, template]): Fit => {
      return { class: name, parameter, dof, ...fitScale(points, (wavelength) => interpolate(template, wavelength)) };
    });
    fits.push(...members.sort((a, b) => a.chiSquare - b.chiSquare).slice(0, 1));
  }
  return { fits, untried };
}
