import { generateScenario } from '../../apps/cli/src/scenario/generate.js';
import { photonsOf, type Photon } from './photons.js';

const FILTER_DEGREES = 0.5;
/** The seed of the photons that the filters' boxes lie around. */
export const FILTER_SEED = 77_777;

/** A query as StarGlobe takes it, and as the peers and the reference do. */
export interface Query {
  readonly text: string;
  readonly box: readonly [raMin: number, raMax: number, decMin: number, decMax: number];
  readonly energyMin: number;
  readonly hasTime: boolean;
  readonly window?: { readonly size: number; readonly step: number };
}

function parseQuery(text: string): Query {
  const after = (words: string): number | undefined => {
    const found = new RegExp(`${words} (-?[\\d.]+)`).exec(text);
    return found ? Number(found[1]) : undefined;
  };
  const size = after('count');
  return {
    text,
    box: [after('ra >=') ?? 0, after('ra <=') ?? 360, after('dec >=') ?? -90, after('dec <=') ?? 90],
    energyMin: after('en >=') ?? 0,
    hasTime: text.includes('det-time'),
    window: size === undefined ? undefined : { size, step: after('step') ?? size },
  };
}

/** Small boxes with a cut on the energy. People look where there is something to see, so each is around some photon. */
export function filters(count: number): Query[] {
  return photonsOf(count, FILTER_SEED).map(({ ra, dec, energy }) => {
    const around = (path: string, centre: number): string =>
      `${path} >= ${(centre - FILTER_DEGREES / 2).toFixed(4)} and ${path} <= ${(centre + FILTER_DEGREES / 2).toFixed(4)}`;
    const box = `${around('coord/cel/ra', ra)} and ${around('coord/cel/dec', dec)}`;
    return parseQuery(`stream("photons")[${box} and en >= ${energy}]`);
  });
}

/** The queries of `starglobe scenario generate cube --topology hypercube --peers 8 --queries 25`. */
export function scenarioQueries(): Query[] {
  const scenario = generateScenario('hypercube', 8, 25, 1);
  return Array.from(scenario.matchAll(/<!\[CDATA\[(.*?)]]>/gs), ([, text]) => parseQuery(text.trim()));
}

export function matches({ box, energyMin }: Query, { ra, dec, energy }: Photon): boolean {
  return ra >= box[0] && ra <= box[1] && dec >= box[2] && dec <= box[3] && energy >= energyMin;
}

/** Writes a query in the form that Query.java parses. */
export function lineOf({ box, energyMin, hasTime, window }: Query, topic: string): string {
  return [topic, ...box, energyMin, hasTime, window?.size ?? 0, window?.step ?? 0].join(' ');
}
