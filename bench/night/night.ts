import { setTimeout } from 'node:timers/promises';
import { tuneGarbageCollection } from '#threads';
import { cpuSeconds, withCluster, watchMemory, type Hub } from '../hub-processes.js';
import { Broker } from '../kafka/broker.js';
import { drainSeconds } from '../kafka/ceiling.js';
import { quantile } from '../report.js';
import type { Row, Suite } from '../suite.js';
import { AlertMaker } from './alerts.js';
import { Community, FILTERS, STREAM, WHOLE } from './community.js';
import { Survey, SURVEY_TOPIC } from './survey.js';

/** The night's parts, in order. The first comes before anyone subscribes, and the second warms the hub up. */
const ALERTS = { early: 100, warming: 3300, steady: 9900, peak: 40_000 };
const ALL_ALERTS = Object.values(ALERTS).reduce((sum, count) => sum + count);
/** Rubin's mean, which the survey writes ten times a second. */
const STEADY = { perSecond: 333, perSending: 33 };
const TARGETS = { peakPerSecond: 1333, megabytes: 2000, delayMs: 1000, installingSeconds: 60, listingSeconds: 2 };
const CLIENT_HEAP_GROWTH_PERCENT = 200;
const RETENTION = { seconds: 86_400, bytes: 1e11 };

interface Night {
  readonly hub: Hub;
  readonly maker: AlertMaker;
  readonly survey: Survey;
  readonly community: Community;
}

function count(value: number): string {
  return Math.round(value).toLocaleString('en');
}

async function timed(work: string, secondsMax: number, action: () => Promise<unknown>): Promise<Row> {
  const startMs = performance.now();
  await action();
  const seconds = (performance.now() - startMs) / 1000;
  return {
    work,
    figure: `${seconds.toFixed(1)} s`,
    target: { claim: `${secondsMax} s`, isMet: seconds <= secondsMax },
  };
}

async function openStream({ hub, survey }: Night): Promise<void> {
  await hub.call('PUT', `/v1/streams/${STREAM}`, { retention: RETENTION });
  await hub.call('PUT', `/v1/sources/${STREAM}`, survey.source);
  await survey.write(ALERTS.early);
  await survey.commit();
  while ((await hub.call<{ accepted: number }>('GET', `/v1/streams/${STREAM}`)).accepted < ALERTS.early)
    await setTimeout(200);
}

/** Returns, by its right ascension, when each alert was due to be written. */
async function playSteadily({ survey, maker }: Night, alerts: number): Promise<Map<number, number>> {
  const dueTimes = new Map<number, number>();
  const startMs = performance.now();
  for (let sent = 0; sent < alerts; sent += STEADY.perSending) {
    const dueMs = startMs + (1000 * sent) / STEADY.perSecond;
    await setTimeout(dueMs - performance.now());
    for (const { diaSource } of maker.alerts.slice(survey.sent, survey.sent + STEADY.perSending))
      dueTimes.set(diaSource.ra, dueMs);
    await survey.write(STEADY.perSending);
    await survey.commit();
  }
  return dueTimes;
}

function delayRow({ followers }: Community, dueTimes: ReadonlyMap<number, number>): Row {
  const delays = followers.flatMap(({ values, arrivalsMs }) =>
    values.flatMap((ra, place) => (dueTimes.has(ra) ? arrivalsMs[place] - Number(dueTimes.get(ra)) : [])),
  );
  const slow = quantile(delays, 0.99);
  return {
    work: `At ${STEADY.perSecond} a second, from the survey's topic to a server-sent event`,
    figure: `99%: ${count(slow)} ms (median ${count(quantile(delays, 0.5))}), of ${count(delays.length)} results`,
    target: { claim: `${TARGETS.delayMs} ms`, isMet: slow <= TARGETS.delayMs },
  };
}

/** Plays a burst, whose alerts become visible at once. It lasts until all results are stored and followed. */
async function playPeak({ hub, survey, community }: Night): Promise<{ startMs: number; endMs: number; costs: string }> {
  await survey.write(ALERTS.peak);
  const roles = [...hub.roles];
  const before = roles.map(([, role]) => cpuSeconds(role));
  const startMs = Date.now();
  await survey.commit();
  await community.catchUp();
  const costs = roles.map(
    ([name, role], i) => `${name} ${count((1e6 * (cpuSeconds(role) - before[i])) / ALERTS.peak)} µs`,
  );
  return { startMs, endMs: Date.now(), costs: costs.join(', ') };
}

async function measureNight(night: Night, broker: Broker): Promise<Row[]> {
  const { hub, survey, community } = night;
  const memory = watchMemory(hub);
  await openStream(night);
  const installing = await timed(`Installing the ${count(FILTERS)}`, TARGETS.installingSeconds, () =>
    community.subscribe(),
  );
  const listing = await timed('Listing them', TARGETS.listingSeconds, () => community.list());
  await community.follow();
  await playSteadily(night, ALERTS.warming);
  const dueTimes = await playSteadily(night, ALERTS.steady);
  const peak = await playPeak(night);
  const { byRole, together } = memory.stop();
  const perSecond = (1000 * ALERTS.peak) / (Math.max(peak.endMs, await community.check()) - peak.startMs);
  await hub.stop();
  const ceiling = ALL_ALERTS / (await drainSeconds(broker, SURVEY_TOPIC, ALL_ALERTS));
  const kilobytes = count(survey.sentBytes / survey.sent / 1000);
  return [
    {
      work: `Rubin's peak: ${count(ALERTS.peak)} alerts of ${kilobytes} kB, ${count(FILTERS)} filters, ${WHOLE.subscribers} subscribers of whole alerts`,
      figure: `${count(perSecond)} alerts a second; processor time for each: ${peak.costs}. The night's filters gave ${count(community.resultCount)} results`,
      target: { claim: count(TARGETS.peakPerSecond), isMet: perSecond >= TARGETS.peakPerSecond },
    },
    { work: 'Its ceiling: kafkajs reading the alerts and doing nothing', figure: `${count(ceiling)} alerts a second` },
    {
      work: 'The memory of all roles, at its highest',
      figure: `${count(together)} MB; at their own highest ${[...byRole].map(([name, own]) => `${name} ${count(own)}`).join(', ')}`,
      target: { claim: `${count(TARGETS.megabytes)} MB`, isMet: together <= TARGETS.megabytes },
    },
    delayRow(community, dueTimes),
    installing,
    listing,
  ];
}

/** A cluster with one peer reads a survey's topic, stores its alerts, and serves a community. */
export const rubinNight: Suite = (folder) => {
  tuneGarbageCollection(CLIENT_HEAP_GROWTH_PERCENT);
  const maker = new AlertMaker(ALL_ALERTS);
  const play = async (hub: Hub): Promise<Row[]> => {
    const community = new Community(hub, maker, ALERTS.early);
    const broker = new Broker(hub.settings.STARGLOBE_KAFKA);
    const survey = await Survey.open(broker, maker);
    try {
      return await measureNight({ hub, maker, survey, community }, broker);
    } finally {
      survey.close();
      broker.close();
    }
  };
  return withCluster(folder, ['a'], play, 'throughput');
};
