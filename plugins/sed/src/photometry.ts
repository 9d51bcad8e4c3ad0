import type { Values } from 'starglobe/sdk';

/** How the exports pass an object's measurements on: three lists, with a member for each point. */
export const PHOTOMETRY = {
  wavelength: { type: 'number', list: true, unit: 'um', description: 'The wavelength of each point.' },
  flux: { type: 'number', list: true, unit: 'Jy', description: 'Its flux density.' },
  error: { type: 'number', list: true, unit: 'Jy', description: "That flux density's error, 1 sigma." },
} as const;

export interface Point {
  readonly wavelength: number;
  readonly flux: number;
  readonly error: number;
}

export function requireEqualLengths(lists: Record<string, readonly unknown[]>): void {
  const lengths = Object.entries(lists).map(([name, { length }]) => ({ name, length }));
  if (lengths.every(({ length }) => length === lengths[0].length)) return;
  const found = lengths.map(({ name, length }) => `${name} has ${length}`);
  throw new RangeError(`the lists must be equally long, but ${found.join(', ')}`);
}

export function isPositive(value: number | undefined): value is number {
  return value !== undefined && value > 0 && value < Infinity;
}

export function requirePositive(name: string, value: number | undefined): number {
  if (!isPositive(value)) throw new RangeError(`each ${name} must be above 0, but one is ${value ?? 'missing'}`);
  return value;
}

/** A missing flux density or error becomes NaN. */
export function toPoints({ wavelength, flux, error }: Record<keyof Point, readonly (number | undefined)[]>): Point[] {
  requireEqualLengths({ wavelength, flux, error });
  return wavelength.map((own, i) => ({
    wavelength: requirePositive('wavelength', own),
    flux: flux[i] ?? NaN,
    error: error[i] ?? NaN,
  }));
}

export function toPhotometry(points: readonly Point[]): Values<typeof PHOTOMETRY> {
  return {
    wavelength: points.map(({ wavelength }) => wavelength),
    flux: points.map(({ flux }) => flux),
    error: points.map(({ error }) => error),
  };
}
