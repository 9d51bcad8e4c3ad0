import { seededRandom } from '../../apps/cli/src/demo/photons.js';
import { BANDS, DETECTORS, FIRST_ID, OBJECTS, type Alert } from './alerts.js';

const RADIAN = Math.PI / 180;
const WATCHED_IDS_MAX = 100;

/** One condition, in SQL and as a function. The alerts' floats have 32 bits, at which they meet a constant. */
export interface Filter {
  readonly condition: string;
  readonly passes: (alert: Alert) => boolean;
}

type Between = (least: number, most: number) => number;

function smallCone(between: Between): Filter {
  const ra = between(0, 360);
  const dec = Number((Math.asin(between(-0.99, 0.2)) / RADIAN).toFixed(3));
  const radius = between(0.05, 1);
  const reliability = between(0.1, 0.6);
  const haversine = (degrees: number): number => Math.sin((degrees * RADIAN) / 2) ** 2;
  const cone = `CONTAINS(POINT('ICRS', diaSource.ra, diaSource.dec), CIRCLE('ICRS', ${ra}, ${dec}, ${radius})) = 1`;
  return {
    condition: `${cone} AND diaSource.reliability > ${reliability}`,
    passes: ({ diaSource: own }) =>
      Math.abs(own.dec - dec) <= radius &&
      own.reliability > Math.fround(reliability) &&
      haversine(own.dec - dec) + Math.cos(own.dec * RADIAN) * Math.cos(dec * RADIAN) * haversine(own.ra - ra) <=
        haversine(radius),
  };
}

function severalCuts(between: Between): Filter {
  const band = BANDS[Math.floor(between(0, BANDS.length - 0.01))];
  const snr = between(20, 80);
  const reliability = between(0.8, 0.95);
  const extendedness = between(0.05, 0.3);
  return {
    condition: `diaSource.band = '${band}' AND diaSource.snr > ${snr} AND diaSource.reliability > ${reliability} AND diaSource.extendedness < ${extendedness}`,
    passes: ({ diaSource: own }) =>
      own.snr > Math.fround(snr) &&
      own.reliability > Math.fround(reliability) &&
      own.extendedness < Math.fround(extendedness) &&
      own.band === band,
  };
}

function watchedObjects(between: Between): Filter {
  const length = Math.ceil(between(0.01, WATCHED_IDS_MAX));
  const ids = new Set(Array.from({ length }, () => FIRST_ID + BigInt(Math.floor(between(0, OBJECTS)))));
  return {
    condition: `diaSource.diaObjectId IN (${[...ids].join(', ')})`,
    passes: ({ diaSource }) => ids.has(diaSource.diaObjectId),
  };
}

function brighterThanEver(between: Between): Filter {
  const factor = between(1.5, 5);
  const reliability = between(0.95, 0.995);
  const earlier = Math.round(between(5, 40));
  return {
    condition: `diaSource.reliability > ${reliability} AND array_count(prvDiaSources.psfFlux) >= ${earlier} AND diaSource.psfFlux > ${factor} * array_max(prvDiaSources.psfFlux)`,
    passes: ({ diaSource, prvDiaSources }) =>
      diaSource.reliability > Math.fround(reliability) &&
      prvDiaSources.length >= earlier &&
      diaSource.psfFlux > factor * Math.max(...prvDiaSources.map(({ psfFlux }) => psfFlux)),
  };
}

function brightBefore(between: Between): Filter {
  const band = BANDS[Math.floor(between(0, BANDS.length - 0.01))];
  const earlierSnr = between(300, 1000);
  const snr = between(60, 150);
  return {
    condition: `diaSource.snr > ${snr} AND prvDiaSources[band = '${band}'].snr > ${earlierSnr}`,
    passes: ({ diaSource, prvDiaSources }) =>
      diaSource.snr > Math.fround(snr) &&
      prvDiaSources.some((own) => own.band === band && own.snr > Math.fround(earlierSnr)),
  };
}

/** Of every twenty filters, twelve are cones, four are cuts, two watch objects, and two test the history. */
const KINDS = [
  ...Array<typeof smallCone>(12).fill(smallCone),
  ...Array<typeof severalCuts>(4).fill(severalCuts),
  watchedObjects,
  watchedObjects,
  brighterThanEver,
  brightBefore,
];

export function generateFilters(count: number): Filter[] {
  const random = seededRandom(11_000);
  const between: Between = (least, most) => Number((least + random() * (most - least)).toFixed(3));
  return Array.from({ length: count }, (_, number) => KINDS[number % KINDS.length](between));
}

/** Makes a filter that passes `share` of the alerts. Each number up to that of the detectors gives other alerts. */
export function detectorFilter(number: number, share: number): Filter {
  const reliability = Number((1 - share * DETECTORS).toFixed(4));
  return {
    condition: `diaSource.detector = ${number} AND diaSource.reliability > ${reliability}`,
    passes: ({ diaSource }) => diaSource.detector === number && diaSource.reliability > Math.fround(reliability),
  };
}
