import { seededRandom } from '../../apps/cli/src/demo/photons.js';
import { randomPosition, type Photon } from './feed.js';

const RADIUS = 0.5;

export interface Filter {
  readonly query: string;
  readonly matches: (photon: Photon) => boolean;
}

function distance(a: Pick<Photon, 'ra' | 'dec'>, b: Pick<Photon, 'ra' | 'dec'>): number {
  const [ra1, dec1, ra2, dec2] = [a.ra, a.dec, b.ra, b.dec].map((degrees) => (degrees * Math.PI) / 180);
  const haversine = Math.sin((dec2 - dec1) / 2) ** 2 + Math.cos(dec1) * Math.cos(dec2) * Math.sin((ra2 - ra1) / 2) ** 2;
  return (2 * Math.asin(Math.sqrt(haversine)) * 180) / Math.PI;
}

/** Distinct half-degree cones with energy cuts, each also as a plain function to check its results with. */
export function randomCones(stream: string, count: number): Filter[] {
  const random = seededRandom(987_654_321);
  return Array.from({ length: count }, () => {
    const centre = randomPosition(random);
    const cut = Math.round(500 * random()) / 100;
    return {
      query: `stream("${stream}")[sky:in-cone(ra, dec, ${centre.ra}, ${centre.dec}, ${RADIUS}) and en > ${cut}]`,
      matches: (photon) =>
        Math.abs(photon.dec - centre.dec) <= RADIUS && photon.en > cut && distance(photon, centre) <= RADIUS,
    };
  });
}
