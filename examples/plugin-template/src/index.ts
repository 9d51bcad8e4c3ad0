import { defineFunction } from 'starglobe/sdk';

/** Planck's constant times the speed of light, in keV Å. */
const HC = 12.39841984;

export const wavelength = defineFunction({
  description: "A photon's wavelength.",
  pure: true,
  inputs: { energy: { type: 'number', unit: 'keV', description: 'Its energy as observed.' } },
  parameters: { redshift: { type: 'number', description: "The source's redshift.", default: 0, min: 0 } },
  outputs: { wavelength: { type: 'number', unit: 'Angstrom', description: "In the source's rest frame." } },
  call({ energy }, { redshift }) {
    if (energy <= 0) throw new RangeError(`an energy must be positive, not ${energy}`);
    return { wavelength: HC / energy / (1 + redshift) };
  },
});
