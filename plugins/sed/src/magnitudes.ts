import { defineFunction } from 'starglobe/sdk';
import { PHOTOMETRY, requireEqualLengths, toPhotometry } from './photometry.js';

const AB_JANSKYS = 10 ** (8.9 / 2.5);
/** No source is brighter or fainter, and a catalogue's 99 would otherwise be a very exact flux of nearly 0. */
const MAGNITUDE_MAX = 40;

export const toFluxes = defineFunction({
  description: `One catalogue's magnitudes of an object, as flux densities with errors.

    A band without a magnitude or an error is left out, so an object without a match has no points. So is one whose magnitude is
    beyond -${MAGNITUDE_MAX} to ${MAGNITUDE_MAX}, since catalogues write 99 or -999 for no detection. Errors are propagated to
    first order, which suits those up to about 0.2 mag. Lists of different lengths set the item aside.`,
  pure: true,
  inputs: {
    magnitude: { type: 'number', list: true, optional: true, unit: 'mag', description: 'One for each band.' },
    magnitudeError: { type: 'number', list: true, optional: true, unit: 'mag', description: 'Their errors, 1 sigma.' },
  },
  parameters: {
    wavelength: {
      type: 'number',
      list: true,
      unit: 'um',
      description: "Each band's effective wavelength.",
      min: 1e-12,
    },
    zeroPoint: {
      type: 'number',
      list: true,
      unit: 'Jy',
      description: "Each band's flux density at magnitude 0. Without any, the magnitudes are AB.",
      default: [],
      min: 1e-30,
    },
  },
  outputs: PHOTOMETRY,
  call({ magnitude = [], magnitudeError = [] }, { wavelength, zeroPoint }) {
    if (zeroPoint.length > 0) requireEqualLengths({ wavelength, zeroPoint });
    // A path into no match gives no members at all.
    if (magnitude.every((own) => own === undefined)) return toPhotometry([]);
    requireEqualLengths({ magnitude, magnitudeError, wavelength });
    return toPhotometry(
      magnitude.flatMap((own, band) => {
        const spread = magnitudeError[band];
        if (own === undefined || spread === undefined || Math.abs(own) > MAGNITUDE_MAX) return [];
        const flux = (zeroPoint.at(band) ?? AB_JANSKYS) * 10 ** (-0.4 * own);
        return [{ wavelength: wavelength[band], flux, error: 0.4 * Math.LN10 * flux * spread }];
      }),
    );
  },
});
