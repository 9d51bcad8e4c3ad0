import type { LogReader } from '#log';
import type { Query } from '#plan';
import { decodeRegion } from '#records';
import type { SkyBox, Region } from '#sky';
import type { FootprintAnswer } from '../../schemas/monitor-schemas.js';
import { areasOf } from './query-areas.js';

const GRID = { columns: 240, rows: 120 };
const REGIONS_MAX = 4;

export interface FootprintRequest {
  readonly query: Query;
  readonly regions: readonly { readonly label: string; readonly topic: string }[];
  readonly view: SkyBox;
}

/** Rasterizes a region: a string for each row of the grid, with a 1 for each cell whose centre is inside. */
function rasterize(region: Region, level: number, { raFrom, raTo, decFrom, decTo }: SkyBox): string[] {
  const holds = (ra: number, dec: number): boolean =>
    region.type === 'moc' ? region.contains(ra, dec) : region.credibleLevel(ra, dec) <= level;
  const centres = (from: number, to: number, length: number): number[] =>
    Array.from({ length }, (_, i) => from + ((i + 0.5) * (to - from)) / length);
  const ras = centres(raFrom, raTo < raFrom ? raTo + 360 : raTo, GRID.columns).map((ra) => (ra + 360) % 360);
  return centres(decFrom, decTo, GRID.rows).map((dec) => ras.map((ra) => Number(holds(ra, dec))).join(''));
}

/** Draws the parts of the sky that queries name. */
export class Footprints {
  /** The last request's regions, by topic. A map is slow to decode, and a plot asks again whenever its view moves. */
  #regions = new Map<string, Region>();

  constructor(private readonly log: LogReader) {}

  async draw({ query, regions, view }: FootprintRequest, takeTurn: () => Promise<void>): Promise<FootprintAnswer> {
    await takeTurn();
    const { regions: levels, ...areas } = areasOf(query);
    const held = new Map<string, Region>();
    const drawn: FootprintAnswer['regions'] = [];
    for (const { label, topic } of regions.slice(0, REGIONS_MAX)) {
      const region = this.#regions.get(topic) ?? (await this.#load(topic, takeTurn));
      held.set(topic, region);
      await takeTurn();
      const level = levels.get(label) as number;
      drawn.push({
        name: label,
        level: region.type === 'moc' ? undefined : level,
        rows: rasterize(region, level, view),
      });
    }
    this.#regions = held;
    return { ...areas, regions: drawn };
  }

  async #load(topic: string, takeTurn: () => Promise<void>): Promise<Region> {
    const { records } = await this.log.read({ topic, partition: 0 }, 0);
    await takeTurn();
    return decodeRegion(records[0].bytes);
  }
}
