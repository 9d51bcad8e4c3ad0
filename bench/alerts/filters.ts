import { seededRandom } from '../../apps/cli/src/demo/photons.js';
import type { Alert, Detection } from './made-up-alerts.js';

const RADIAN = Math.PI / 180;

/** One condition, in WXQuery and as a function. */
export interface Filter {
  readonly condition: string;
  readonly passes: (alert: Alert) => boolean;
}

type Between = (least: number, most: number) => number;

/** The alerts' floats have 32 bits, so a constant is compared with them at that width. */
function isBelow(value: number | null, bound: number): boolean {
  return value !== null && value < Math.fround(bound);
}

function isAbove(value: number | null, bound: number): boolean {
  return value !== null && value > Math.fround(bound);
}

function brightAndNew(between: Between): Filter {
  const magnitude = between(14, 17);
  const realness = between(0.5, 0.95);
  const seen = Math.round(between(2, 6));
  return {
    condition: `candidate/magpsf < ${magnitude} and candidate/rb > ${realness} and candidate/ndethist < ${seen}`,
    passes: ({ candidate: own }) =>
      isBelow(own.magpsf, magnitude) && isAbove(own.rb, realness) && isBelow(own.ndethist, seen),
  };
}

function nearGalaxy(between: Between): Filter {
  const starness = between(0.01, 0.1);
  const arcsec = between(0.1, 0.5);
  const band = Math.round(between(1, 3));
  return {
    condition: `candidate/fid = ${band} and candidate/sgscore1 < ${starness} and candidate/distpsnr1 < ${arcsec}`,
    passes: ({ candidate: own }) =>
      own.fid === band && isBelow(own.sgscore1, starness) && isBelow(own.distpsnr1, arcsec),
  };
}

function inCone(between: Between): Filter {
  const ra = between(0, 360);
  const dec = between(-25, 80);
  const radius = between(0.5, 4);
  const sine = Math.sin(dec * RADIAN);
  const cosine = Math.cos(dec * RADIAN);
  const least = Math.cos(radius * RADIAN);
  const isInside = (own: Detection): boolean => {
    const ownRa = (own.ra ?? NaN) * RADIAN;
    const ownDec = (own.dec ?? NaN) * RADIAN;
    return sine * Math.sin(ownDec) + cosine * Math.cos(ownDec) * Math.cos(ownRa - ra * RADIAN) >= least;
  };
  return {
    condition: `sky:in-cone(candidate/ra, candidate/dec, ${ra}, ${dec}, ${radius})`,
    passes: ({ candidate: own }) => Math.abs((own.dec ?? NaN) - dec) <= radius && isInside(own),
  };
}

function brightest(between: Between): Filter {
  const magnitude = between(13, 15);
  const rise = between(0.5, 2);
  return {
    condition: `candidate/magpsf < ${magnitude} and min(prv_candidates/magpsf) - candidate/magpsf > ${rise}`,
    passes: ({ candidate: { magpsf }, prv_candidates: history }) => {
      if (magpsf === null || !isBelow(magpsf, magnitude)) return false;
      const least = history.reduce((best, own) => Math.min(best, own.magpsf ?? Infinity), Infinity);
      return least < Infinity && least - magpsf > rise;
    },
  };
}

/** Makes filters of four kinds in rotation, one of which reads the history. Each passes about one alert in 1,000. */
export function generateFilters(count: number): Filter[] {
  const random = seededRandom(31_337);
  const kinds = [brightAndNew, nearGalaxy, inCone, brightest];
  const between: Between = (least, most) => Number((least + random() * (most - least)).toFixed(3));
  return Array.from({ length: count }, (_, n) => kinds[n % kinds.length](between));
}
