import { unpack } from 'msgpackr';
import type { EntityManager } from 'typeorm';
import { isOfResults, splitSite, type LastResults, type SitesLog } from '#log';
import { encodeClosing, sumProgress, type MemberProgress } from '#records';
import { PipelineRow, RetiredTopicRow, SubscriptionRow } from '../store/index.js';

/** What version 0.1.0 kept of a subscription in its pipeline's checkpoint, or in its merger's. */
interface SavedCounts {
  readonly emitted: number;
  readonly last?: MemberProgress;
  readonly isClosed?: boolean;
  readonly closings?: readonly MemberProgress[];
}

/** The sites, other than the hub's own, at which results are or may be stored. */
export async function sitesOfResults(manager: EntityManager): Promise<string[]> {
  const subscriptions = await manager.find(SubscriptionRow, { select: { id: true, results: true } });
  const retired = await manager.find(RetiredTopicRow);
  const topics = [...subscriptions.map(({ results }) => results), ...retired.map(({ topic }) => topic)];
  return [...new Set(topics.filter(isOfResults).flatMap((topic) => splitSite(topic).site ?? []))];
}

/** Moves version 0.1.0's results into the shared topics. Call it as the leader, before any peer is given work. */
export async function migrateResults(manager: EntityManager, log: SitesLog): Promise<void> {
  // Only the last checkpoint is cached. Many topics may ask about one, but all together may not fit in memory.
  let checkpoint: { id: string; entries: ReturnType<SitesLog['readCheckpoint']> } | undefined;
  const findLast = async (results: string): Promise<LastResults | undefined> => {
    const row = await manager.findOneBy(SubscriptionRow, { results });
    if (!row) return undefined;
    const pipelines = await manager.findBy(PipelineRow, { groupId: row.groupId });
    const merger = pipelines.find(({ partition }) => partition === null);
    const { id } = merger ?? pipelines[0];
    if (checkpoint?.id !== id) checkpoint = { id, entries: log.readCheckpoint(id) };
    const entry = (await checkpoint.entries).get(`${merger ? 'merged' : 'task'}/${row.id}`);
    const saved: SavedCounts = entry ? (unpack(entry) as SavedCounts) : { emitted: 0 };
    const { emitted, last, isClosed, closings = [] } = saved;
    const closing = isClosed ? { ...sumProgress(closings), emitted, isEnded: true } : last;
    return { count: (row.succession?.firstResult ?? 0) + emitted, closing: closing && encodeClosing(closing) };
  };
  await log.migrateResults(await sitesOfResults(manager), findLast);
}
