import type { DataSource, EntityManager } from 'typeorm';
import { atSite, isOfResults, splitSite, type SitesLog } from '#log';
import {
  groupsOf,
  loadCachedTables,
  loadSnapshot,
  PipelineRow,
  pipelinesOf,
  RetiredTopicRow,
  segmentTopics,
  SubscriptionRow,
} from '../store/index.js';
import type { Snapshot } from '../store/index.js';
import { LogSurvey } from './log-survey.js';
import { migrateResults } from './migrate-results.js';
import { MetastoreRepair } from './repair.js';

/** How far the serials are raised, to get past subscriptions that were made but that no pipeline had heard of yet. */
const SERIAL_STEP = 1000;
/** The kinds of topics that a row of the metastore accounts for. */
const LISTED = /^(?:stream|results|checkpoint|exchange|flow|out)\./;

/** Thrown if the metastore and the log can't belong to the same cluster. */
export class ForeignLog extends Error {}

export interface RestoreReport {
  readonly notes: readonly string[];
  /** The topics that the metastore doesn't know, by their names in Kafka. */
  readonly strayTopics: readonly string[];
  /** The logical topics of results that the metastore doesn't know. */
  readonly strayResults: readonly string[];
}

interface Contents {
  readonly snapshot: Snapshot;
  readonly subscriptions: readonly SubscriptionRow[];
}

async function load(manager: EntityManager): Promise<Contents> {
  return {
    snapshot: await loadSnapshot(manager, await loadCachedTables(manager), () => new Map()),
    subscriptions: await manager.find(SubscriptionRow, { order: { serial: 'ASC' } }),
  };
}

function pipelineRowsOf(snapshot: Snapshot): PipelineRow[] {
  return [...pipelinesOf(snapshot).map(([row]) => row), ...snapshot.connectors.values()];
}

function topicsIn({ snapshot, subscriptions }: Contents): string[] {
  const ofGroups = [...snapshot.groups.values()].flatMap(({ stream, exchange, flows }) => {
    const topicOf = segmentTopics(stream, groupsOf(snapshot, stream));
    return [exchange, ...flows.flatMap((flow) => flow.segments.map((segment) => topicOf(flow, segment)))];
  });
  return [
    ...[...snapshot.streams.values()].flatMap(({ topic, rejects }) => [topic, rejects]),
    ...[...snapshot.datasets, ...snapshot.deliveries].map(({ topic }) => topic),
    ...subscriptions.map(({ results }) => results),
    ...pipelineRowsOf(snapshot).map(({ id }) => id),
    ...ofGroups,
  ].filter((topic) => typeof topic === 'string');
}

/** Lists the topics on the hub's own brokers, and on those of each site that the metastore names. */
async function listTopics(log: SitesLog, known: readonly string[]): Promise<Set<string>> {
  const topics = new Set<string>();
  for (const site of new Set([undefined, ...known.map((topic) => splitSite(topic).site)]))
    for (const name of await log.at(site).listTopics()) if (LISTED.test(name)) topics.add(atSite(name, site));
  return topics;
}

/** Raises generations and the horizon past the checkpoints', since a checkpoint refuses any that is older. */
async function advanceCounters(manager: EntityManager, snapshot: Snapshot, survey: LogSurvey): Promise<void> {
  const horizon = Math.max(snapshot.horizon, survey.horizon) + SERIAL_STEP;
  await manager.query("SELECT setval('subscription_serial_seq', $1)", [horizon]);
  for (const { id, generation } of pipelineRowsOf(snapshot)) {
    const fenced = survey.checkpoints.get(id)?.generation ?? generation;
    await manager.update(PipelineRow, { id }, { generation: fenced + 1 });
  }
}

/** Brings a metastore that was restored from an older dump in step with the log. No optimizer may lead meanwhile. */
export async function reconcile(database: DataSource, log: SitesLog): Promise<RestoreReport> {
  const before = await load(database.manager);
  const { snapshot, subscriptions } = before;
  const known = topicsIn(before);
  const topics = await listTopics(log, known);
  if (known.length > 0 && !known.some((topic) => topics.has(topic)))
    throw new ForeignLog("Kafka has none of the metastore's topics");
  if (known.length === 0 && topics.size > 0) throw new ForeignLog("the metastore has none of Kafka's topics");
  await migrateResults(database.manager, log);
  const generations = new Map(pipelineRowsOf(snapshot).map(({ id, generation }) => [id, generation]));
  const survey = await LogSurvey.take(log, topics, generations);
  const notes = await database.transaction(async (manager) => {
    // The repair waits for Kafka between its statements.
    await manager.query('SET LOCAL idle_in_transaction_session_timeout = 0');
    await advanceCounters(manager, snapshot, survey);
    const repair = new MetastoreRepair(manager, snapshot, subscriptions, survey, log);
    await repair.run();
    return repair.notes;
  });
  const retired = (await database.manager.find(RetiredTopicRow)).map(({ topic }) => topic);
  const accounted = new Set([...topicsIn(await load(database.manager)), ...retired]);
  const strays = [...topics].filter((topic) => !accounted.has(topic));
  const strayTopics = strays.flatMap((topic) => (isOfResults(topic) ? [] : log.plainName(topic)));
  return { notes, strayTopics: strayTopics.sort(), strayResults: strays.filter(isOfResults).sort() };
}
