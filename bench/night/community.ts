import assert from 'node:assert/strict';
import { text } from 'node:stream/consumers';
import { crc32 } from '@node-rs/crc32';
import type { Hub } from '../hub-processes.js';
import { mapByClients } from '../live/clients.js';
import { Follower } from '../live/follower.js';
import { FIRST_ID, type AlertMaker } from './alerts.js';
import { detectorFilter, generateFilters, type Filter } from './filters.js';
import { PacketFollower } from './packet-follower.js';
import { LAST_ALERTS } from './survey.js';

export const STREAM = 'rubin';
export const FILTERS = 10_000;
/** Rubin promises each user 20 whole alerts of a visit's 10,000. */
export const WHOLE = { subscribers: 100, share: 20 / 10_000 };
/** Every so many filters, one is followed through server-sent events. It is prime, so that all kinds are among them. */
const FOLLOWED_STRIDE = 19;
const COLUMNS = ['diaSourceId', 'diaObjectId', 'midpointMjdTai', 'ra', 'dec', 'psfFlux', 'band']
  .map((name) => `diaSource.${name}`)
  .join(', ');

interface Subscription {
  readonly id: string;
  /** The numbers of the alerts that a plain loop finds for it. */
  readonly passed: readonly number[];
}

interface Listed {
  readonly id: string;
  readonly lastResultAt?: string;
}

function ascending(values: readonly number[]): number[] {
  return values.toSorted((a, b) => a - b);
}

/** The night's subscribers. They tell alerts apart by their right ascension, which differs for each. */
export class Community {
  /** The subscribers that follow their results through server-sent events. */
  followers: Follower[] = [];
  readonly #filters: { readonly filter: Filter; readonly passed: readonly number[] }[];
  #subscriptions: Subscription[] = [];
  #readings: Promise<unknown>[] = [];

  /** Subscribes everyone. The alerts before `firstAlert` have been written already. */
  constructor(
    private readonly hub: Hub,
    private readonly maker: AlertMaker,
    private readonly firstAlert: number,
  ) {
    this.#filters = generateFilters(FILTERS).map((filter) => ({ filter, passed: this.#passedBy(filter) }));
  }

  get resultCount(): number {
    return this.#filters.reduce((sum, { passed }) => sum + passed.length, 0);
  }

  async subscribe(): Promise<void> {
    this.#subscriptions = await mapByClients(this.#filters, async ({ filter, passed }) => ({
      id: await this.#subscribe(COLUMNS, filter.condition),
      passed,
    }));
  }

  async list(): Promise<Listed[]> {
    const listed: Listed[] = [];
    for (let after: string | undefined = '0'; after !== undefined;) {
      const page: { items: Listed[]; next?: string } = await this.hub.call(
        'GET',
        `/v1/subscriptions?limit=1000&after=${after}`,
      );
      listed.push(...page.items);
      after = page.next;
    }
    return listed;
  }

  /** Connects the followers, among them those of whole alerts, and one for the night's last alerts. */
  async follow(): Promise<void> {
    const followed = this.#subscriptions.filter(({ passed }, n) => n % FOLLOWED_STRIDE === 0 && passed.length > 0);
    this.followers = await mapByClients(followed, ({ id }) => Follower.connect(this.hub, id, 'ra'));
    const lastIds = FIRST_ID + BigInt(this.maker.alerts.length - LAST_ALERTS);
    const last = await Follower.connect(this.hub, await this.#subscribe(COLUMNS, `diaSourceId >= ${lastIds}`), 'ra');
    const wholes = await mapByClients([...Array(WHOLE.subscribers).keys()], (n) => this.#followWhole(n));
    this.#readings = [
      last.read(LAST_ALERTS),
      ...this.followers.map((follower, n) => follower.read(followed[n].passed.length)),
      ...wholes.map(({ reading }) => reading),
    ];
  }

  /** Waits until all followers have all their results. */
  async catchUp(): Promise<void> {
    await Promise.all(this.#readings);
  }

  /** Ends the stream, and throws unless each subscription has exactly its alerts. Returns when the last result was made. */
  async check(): Promise<number> {
    await this.hub.call('POST', `/v1/streams/${STREAM}/end`);
    await mapByClients(this.#subscriptions, async ({ id, passed }) => {
      const lines = await text(
        await this.hub.open('GET', `/v1/subscriptions/${id}/results?format=ndjson&follow=true`, {}),
      );
      const found = Array.from(lines.matchAll(/"diaSourceId":(\d+)/g), ([, digits]) =>
        Number(BigInt(digits) - FIRST_ID),
      );
      assert.deepEqual(ascending(found), passed);
    });
    return Math.max(...(await this.list()).map(({ lastResultAt }) => (lastResultAt ? Date.parse(lastResultAt) : 0)));
  }

  async #followWhole(number: number): Promise<{ reading: Promise<void> }> {
    const filter = detectorFilter(number, WHOLE.share);
    const expected = this.#passedBy(filter).map((alert) => crc32(this.maker.messageOf(alert)));
    const follower = await PacketFollower.connect(this.hub, await this.#subscribe('*', filter.condition));
    const check = (): void => assert.deepEqual(ascending(follower.checksums), ascending(expected));
    return { reading: follower.read(expected.length).then(check) };
  }

  #subscribe(columns: string, condition: string): Promise<string> {
    return this.hub.subscribe(`SELECT ${columns} FROM ${STREAM} WHERE ${condition}`);
  }

  #passedBy({ passes }: Filter): number[] {
    const { alerts } = this.maker;
    const passed: number[] = [];
    for (let number = this.firstAlert; number < alerts.length; number++)
      if (passes(alerts[number])) passed.push(number);
    return passed;
  }
}
