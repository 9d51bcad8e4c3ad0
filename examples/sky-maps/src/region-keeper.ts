import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Hub } from '../../support/src/hub.js';

const REGION = 'gw';
const CREDIBLE_LEVEL = 0.9;
/** A MOC without cells. */
const NOWHERE = '0/';

/** A result of notices.sql. */
interface Notice {
  readonly superevent_id: string;
  readonly alert_type: string;
  /** Multi-order FITS, as base64. */
  readonly skymap: string | null;
}

interface Pixel {
  /** As a MOC writes it. */
  readonly cell: string;
  readonly density: number;
  readonly probability: number;
}

/** A UNIQ number is 4^(order + 1) plus the pixel's. */
function pixelOf(row: string): Pixel {
  const [uniq, density] = row.split(',');
  const order = ((BigInt(uniq).toString(2).length - 1) >> 1) - 1;
  const cell = `${order}/${BigInt(uniq) - 4n ** BigInt(order + 1)}`;
  return { cell, density: Number(density), probability: (Number(density) * Math.PI) / (3 * 4 ** order) };
}

/** The densest pixels, until they have the credible level between them. */
function credibleCells(pixels: readonly Pixel[]): string[] {
  const cells: string[] = [];
  let level = 0;
  for (const { cell, probability } of pixels.toSorted((a, b) => b.density - a.density)) {
    if (level >= CREDIBLE_LEVEL) break;
    level += probability;
    cells.push(cell);
  }
  return cells;
}

/** Keeps a region equal to the credible areas of all events that stand, each by its latest map. */
export class RegionKeeper {
  /** By event. */
  readonly #cells = new Map<string, string[]>();

  /** `folder` is for the map that is being read. */
  constructor(
    private readonly hub: Hub,
    private readonly folder: string,
  ) {}

  /** Resolves with the region's square degrees, once it is in force. */
  async upload(): Promise<number> {
    const moc = [NOWHERE, ...[...this.#cells.values()].flat()].join(' ');
    const response = await this.hub.send('PUT', `/v1/regions/${REGION}`, moc, 'application/octet-stream');
    return ((await response.json()) as { squareDegrees: number }).squareDegrees;
  }

  /** Yields the region's square degrees after each of the subscription's notices. */
  async *follow(subscription: string): AsyncGenerator<number, void> {
    for await (const { superevent_id: event, alert_type: type, skymap } of this.hub.follow<Notice>(subscription)) {
      if (type === 'RETRACTION') this.#cells.delete(event);
      else if (skymap) this.#cells.set(event, credibleCells(await this.#read(skymap)));
      yield await this.upload();
    }
  }

  async #read(skymap: string): Promise<Pixel[]> {
    const file = join(this.folder, 'map.fits');
    writeFileSync(file, skymap, 'base64');
    const csv = await this.hub.command('run', '-e', 'SELECT uniq, probdensity FROM map', '--stream', `map=${file}`);
    return csv.trim().split('\n').slice(1).map(pixelOf);
  }
}
