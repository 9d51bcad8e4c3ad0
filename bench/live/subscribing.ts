import assert from 'node:assert';
import type { Hub } from '../hub-processes.js';
import { quantile } from '../report.js';
import type { Row } from '../suite.js';
import { CLIENTS, mapByClients } from './clients.js';
import { randomCones, type Filter } from './cones.js';
import { Feed } from './feed.js';
import { Follower } from './follower.js';
import { ITEMS_PER_SECOND } from './latency.js';

const STREAM = 'sky';
const INSTALLED = 1000;
const NEWCOMERS = 20;
const SECONDS = { warming: 3, undisturbed: 4, betweenNewcomers: 0.2 };

interface Newcomer {
  readonly id: string;
  readonly filter: Filter;
  readonly waitMs: number;
  /** The first photon that was sent after the hub's answer. */
  readonly owedFrom: number;
}

/** The query keeps one photon in 20, so that the wait for a match is no part of the time. */
function energyBand(index: number): Filter {
  const low = index / 4;
  const high = index / 4 + 0.5;
  return { query: `stream("${STREAM}")[en >= ${low} and en < ${high}]`, matches: ({ en }) => en >= low && en < high };
}

function numbersOf({ photons }: Feed, { matches }: Filter): number[] {
  return photons.filter(matches).map(({ n }) => n);
}

async function join(hub: Hub, feed: Feed, filter: Filter): Promise<Newcomer> {
  const startMs = performance.now();
  const id = await hub.subscribe(filter.query);
  const owedFrom = feed.photons.length;
  const { values, arrivalsMs } = await (await Follower.connect(hub, id)).read(1);
  assert(filter.matches(feed.photons[values[0]]), `${filter.query} has a wrong result`);
  return { id, filter, owedFrom, waitMs: arrivalsMs[0] - startMs };
}

async function checkNewcomer(hub: Hub, feed: Feed, { id, filter, owedFrom }: Newcomer): Promise<void> {
  const follower = await (await Follower.connect(hub, id)).read();
  const got = new Set(follower.values);
  follower.check(numbersOf(feed, filter).filter((n) => n >= owedFrom || got.has(n)));
}

/** Newcomers subscribe one after another, while items flow and an earlier subscriber follows its results. */
export async function measureSubscribing(hub: Hub, targetMs: number, gapTargetMs: number): Promise<Row[]> {
  await hub.call('PUT', `/v1/streams/${STREAM}`);
  const cones = randomCones(STREAM, INSTALLED);
  const setUpMs = performance.now();
  const ids = await mapByClients(cones, ({ query }) => hub.subscribe(query));
  const setUpSeconds = (performance.now() - setUpMs) / 1000;

  const followed = energyBand(NEWCOMERS);
  const follower = await Follower.connect(hub, await hub.subscribe(followed.query));
  const feed = new Feed(hub, STREAM, ITEMS_PER_SECOND);
  const reading = follower.read();
  const undisturbedMs = feed.dueMs(await feed.runFor(SECONDS.warming));
  const disturbedMs = feed.dueMs(await feed.runFor(SECONDS.undisturbed));
  const newcomers: Newcomer[] = [];
  while (newcomers.length < NEWCOMERS) {
    newcomers.push(await join(hub, feed, energyBand(newcomers.length)));
    await feed.runFor(SECONDS.betweenNewcomers);
  }
  const endMs = performance.now();
  await feed.end();

  (await reading).check(numbersOf(feed, followed));
  await mapByClients(newcomers, (newcomer) => checkNewcomer(hub, feed, newcomer));
  await mapByClients(ids, async (id, i) =>
    (await (await Follower.connect(hub, id)).read()).check(numbersOf(feed, cones[i])),
  );

  const waits = newcomers.map(({ waitMs }) => waitMs);
  const slowest = Math.max(...waits);
  const gapBefore = follower.largestGapMs(undisturbedMs, disturbedMs);
  const gap = follower.largestGapMs(disturbedMs, endMs);
  return [
    { work: `installing ${INSTALLED} subscriptions, from ${CLIENTS} clients`, figure: `${setUpSeconds.toFixed(1)} s` },
    {
      work: `subscribe to first result, with ${INSTALLED} installed`,
      figure: `slowest of ${NEWCOMERS}: ${slowest.toFixed(0)} ms (median ${quantile(waits, 0.5).toFixed(0)})`,
      target: { claim: `${targetMs} ms`, isMet: slowest <= targetMs },
    },
    {
      work: "another subscriber's largest gap meanwhile",
      figure: `${gap.toFixed(0)} ms (${gapBefore.toFixed(0)} ms before)`,
      target: { claim: `no pause, taken as ${gapTargetMs} ms`, isMet: gap <= gapTargetMs },
    },
  ];
}
