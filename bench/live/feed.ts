import { setTimeout } from 'node:timers/promises';
import { seededRandom } from '../../apps/cli/src/demo/photons.js';
import type { Hub } from '../hub-processes.js';

const REQUEST_MS = 10;

export interface Photon {
  readonly n: number;
  readonly ra: number;
  readonly dec: number;
  readonly en: number;
}

export function randomPosition(random: () => number): Pick<Photon, 'ra' | 'dec'> {
  const ra = 360 * random();
  const dec = (Math.asin(2 * random() - 1) * 180) / Math.PI;
  return { ra: Math.round(ra * 1e4) / 1e4, dec: Math.round(dec * 1e4) / 1e4 };
}

/** Publishes numbered photons at a fixed pace. No request waits for an earlier one, so a slow hub can't slow it. */
export class Feed {
  readonly photons: Photon[] = [];
  readonly #startMs = performance.now();
  readonly #random = seededRandom(1);
  readonly #requests: Promise<void>[] = [];
  readonly #timer = setInterval(() => this.#sendDue(), REQUEST_MS).unref();

  constructor(
    private readonly hub: Hub,
    private readonly stream: string,
    private readonly itemsPerSecond: number,
  ) {}

  dueMs(n: number): number {
    return this.#startMs + (1000 * n) / this.itemsPerSecond;
  }

  /** Lets it run for a while, and returns the number of the next photon. */
  async runFor(seconds: number): Promise<number> {
    await setTimeout(seconds * 1000);
    return this.photons.length;
  }

  /** Stops publishing, and ends the stream. Throws if any request has failed. */
  async end(): Promise<void> {
    clearInterval(this.#timer);
    await Promise.all(this.#requests);
    await this.hub.call('POST', `/v1/streams/${this.stream}/end`);
  }

  #sendDue(): void {
    let lines = '';
    for (let n = this.photons.length, nowMs = performance.now(); this.dueMs(n) <= nowMs; n++) {
      const photon = { n, ...randomPosition(this.#random), en: Math.floor(10_000 * this.#random()) / 1000 };
      this.photons.push(photon);
      lines += `${JSON.stringify(photon)}\n`;
    }
    if (lines === '') return;
    const request = this.hub.publish(this.stream, 'application/x-ndjson', lines);
    request.catch(() => clearInterval(this.#timer));
    this.#requests.push(request);
  }
}
