import { isDeepStrictEqual } from 'node:util';
import { chainTo } from '#planner';
import { MemberIndex, type MemberRow, type PipelineGroup, type ShutOut, type Snapshot } from '../../store/index.js';
import { MAY_NOT_SUBSCRIBE, mayReadAll, maySubscribe } from './grants.js';
import { mayRead } from './privacy.js';
import { RESULT_QUOTA_ADVICE } from './quotas.js';
import { resourceOfStream, resourcesUsedBy, type ResourceTables } from './resources.js';

type AccessTables = ResourceTables & Pick<Snapshot, 'tokens'>;

const OVER_QUOTA = `its owner's stored results are past the quota "resultGigabytes". ${RESULT_QUOTA_ADVICE} It then goes on by itself`;

function shutOutOf(member: MemberRow, group: PipelineGroup, tables: AccessTables): ShutOut | undefined {
  const { owner } = member;
  if (owner === null) return undefined;
  const used = mayReadAll(owner, tables) ? [] : resourcesUsedBy(member, group, tables);
  const lost = used.find((resource) => !mayRead(owner, resource, tables));
  const hasLostStream = lost?.noun === 'stream';
  if (!maySubscribe(owner, tables)) return { reason: MAY_NOT_SUBSCRIBE, hasLostStream };
  if (lost) return { reason: `its owner may no longer read its ${lost.noun}`, hasLostStream };
  return member.isOverQuota ? { reason: OVER_QUOTA, hasLostStream } : undefined;
}

/** Whether everyone may still use what they could. A new stream doesn't count, since no older subscription reads it. */
function hasSameAccess(tables: AccessTables, previous: Snapshot): boolean {
  if (tables.tokens !== previous.tokens || tables.datasets !== previous.datasets || tables.plugins !== previous.plugins)
    return false;
  return [...previous.streams].every(([name, before]) => {
    const after = tables.streams.get(name);
    return !after || isDeepStrictEqual(resourceOfStream(before), resourceOfStream(after));
  });
}

/**
 * Finds the subscriptions that are shut out, by id. Their owners have no token for them, may not read something that
 * they use, or are past the quota for results. While access stays as in the previous snapshot, only the subscriptions
 * that have changed are looked at.
 */
export function findShutOut(tables: AccessTables, previous?: Snapshot): Map<string, ShutOut> {
  const base = previous && hasSameAccess(tables, previous) ? previous : undefined;
  const found = new Map(base?.shutOut);
  for (const { before, after } of tables.members.changesSince(base?.members ?? new MemberIndex())) {
    if (before) found.delete(before.id);
    const group = after && tables.groups.get(after.groupId);
    const shutOut = group && shutOutOf(after, group, tables);
    if (shutOut) found.set(after.id, shutOut);
  }
  return found;
}

/**
 * The segments of a group's flows that run a query only for subscriptions that are shut out. They are halted too, since
 * a plugin that went on getting the items could pass them to its subscriber by its log or a variable.
 */
export function shutOutSegmentsOf({ stream, flows }: PipelineGroup, { routings, shutOut }: Snapshot): string[] {
  const routing = routings.get(stream.name);
  const querying = flows.filter(({ head }) => head);
  if (!routing || querying.length === 0 || shutOut.size === 0) return [];
  const allowed = [...routing.routeEnds.values()].filter(({ id }) => !shutOut.has(id));
  const needed = new Set(allowed.flatMap(({ legs }) => legs.flatMap(({ flow }) => chainTo(flow, routing.flows))));
  return querying.filter((flow) => !needed.has(flow)).flatMap(({ segments }) => segments.map(({ id }) => id));
}
