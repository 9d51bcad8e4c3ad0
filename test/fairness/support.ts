import { once } from 'node:events';
import { get } from 'node:http';
import { createInterface } from 'node:readline';
import { areComputing } from '../../bench/fairness/activity.js';
import { CONES, probeOf, probeQuery, range, type Position } from '../../bench/fairness/workloads.js';
import type { Api } from '../support/api.js';
import { eventually } from '../support/command.js';

/** One window with 50,000 keys fits into an owner's share of it, and three do not. */
export const MEMORY_MEGABYTES = 2048;
export const MEMORY_OPTIONS = ['--memory-megabytes', String(MEMORY_MEGABYTES)];

/** A hub with one peer, so that all subscriptions meet there. */
export interface SharedHub {
  readonly admin: Api;
  /** Of its processes. */
  pids(): number[];
  /** Kills them, and starts them again at the same address. */
  restart(): Promise<void>;
}

/** The results so far. */
export function storedResults(user: Api, id: string): Promise<string> {
  return user.ok('GET', `/v1/subscriptions/${id}/results?format=ndjson`);
}

/** The results so far, one by one as they come. */
export async function* linesOf({ url, token }: Api, id: string, format = 'ndjson'): AsyncGenerator<string> {
  const headers = { authorization: `Bearer ${token}` };
  const request = get(`${url}/v1/subscriptions/${id}/results?format=${format}`, { headers });
  const [response] = await once(request, 'response');
  expect(response.statusCode).toBe(200);
  yield* createInterface({ input: response });
}

/** Only Linux tells. */
export async function expectComputing(hub: SharedHub, isComputing: boolean) {
  if (process.platform === 'linux')
    await eventually(async () => expect({ isComputing: await areComputing(hub.pids()) }).toEqual({ isComputing }));
}

/** An owner with cheap subscriptions, on the stream that is abused and on another. */
export class Victim {
  readonly #ids: string[] = [];
  #sent = 0;

  private constructor(
    private readonly admin: Api,
    readonly user: Api,
    private readonly streams: readonly string[],
  ) {}

  /** Makes both streams. */
  static async on(stream: string, admin: Api, user: Api) {
    const victim = new Victim(admin, user, [stream, `${stream}_other`]);
    for (const name of victim.streams) {
      await admin.ok('PUT', `/v1/streams/${name}`);
      victim.#ids.push(await user.subscribe(probeQuery(name)));
    }
    await victim.expectServed();
    return victim;
  }

  /** The results of a subscription that began after so many of its items. */
  expected(after = 0) {
    return range(this.#sent).slice(after).map(probeOf).join('');
  }

  /** Publishes an item to each stream, and waits for its result. */
  async expectServed() {
    for (const stream of this.streams) await this.admin.publish(stream, probeOf(this.#sent));
    this.#sent++;
    for (const id of this.#ids) await this.expectResults(id);
  }

  async expectResults(id: string, after = 0) {
    await eventually(async () => expect(await storedResults(this.user, id)).toBe(this.expected(after)));
    expect(await this.user.ok('GET', `/v1/subscriptions/${id}`)).not.toHaveProperty('slowed');
  }
}

function unitVectorOf({ ra, dec }: Position) {
  const radians = Math.PI / 180;
  const across = Math.cos(dec * radians);
  return { x: across * Math.cos(ra * radians), y: across * Math.sin(ra * radians), z: Math.sin(dec * radians) };
}

/** By comparing each item with each row. */
export function coneCounts(items: readonly Position[], rows: readonly Position[]) {
  const vectors = rows.map(unitVectorOf);
  const least = Math.cos((CONES.radiusDegrees * Math.PI) / 180);
  return items.map((item) => {
    const { x, y, z } = unitVectorOf(item);
    let near = 0;
    for (const row of vectors) if (x * row.x + y * row.y + z * row.z >= least) near++;
    return { n: item.n, near };
  });
}
