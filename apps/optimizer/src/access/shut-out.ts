import { isDeepStrictEqual } from 'node:util';
import { chainTo } from '#planner';
import { Members, type MemberRow } from '../store/members.js';
import type { Group, Snapshot } from '../store/snapshot.js';
import { MAY_NOT_SUBSCRIBE, mayReadAll, maySubscribe } from './grants.js';
import { mayRead } from './privacy.js';
import { RESULT_QUOTA_ADVICE } from './quotas.js';
import { resourceOfStream, resourcesUsedBy, type Known } from './resources.js';

type KnownWithTokens = Known & Pick<Snapshot, 'tokens'>;

const OVER_QUOTA = `its owner's stored results are past the quota "resultGigabytes". ${RESULT_QUOTA_ADVICE} It then goes on by itself`;

/** Why a subscription stands still although its owner has not paused it. */
export interface ShutOut {
  readonly reason: string;
  /** Its owner may not know how many items arrive. */
  readonly hasLostStream: boolean;
}

function shutOutOf(member: MemberRow, group: Group, known: KnownWithTokens): ShutOut | undefined {
  const { owner } = member;
  if (owner === null) return undefined;
  const used = mayReadAll(owner, known) ? [] : resourcesUsedBy(member, group, known);
  const lost = used.find((resource) => !mayRead(owner, resource, known));
  const hasLostStream = lost?.noun === 'stream';
  if (!maySubscribe(owner, known)) return { reason: MAY_NOT_SUBSCRIBE, hasLostStream };
  if (lost) return { reason: `its owner may no longer read its ${lost.noun}`, hasLostStream };
  return member.isOverQuota ? { reason: OVER_QUOTA, hasLostStream } : undefined;
}

/** Whether everyone may still use what they could. A new stream changes nothing for those who were there before it. */
function hasSameAccess(known: KnownWithTokens, previous: Snapshot): boolean {
  if (known.tokens !== previous.tokens || known.datasets !== previous.datasets || known.plugins !== previous.plugins)
    return false;
  return [...previous.streams].every(([name, before]) => {
    const after = known.streams.get(name);
    return !after || isDeepStrictEqual(resourceOfStream(before), resourceOfStream(after));
  });
}

/**
 * By their ids, the subscriptions whose owners have no token for them, or may no longer read something that they use.
 * While access stays as in the previous snapshot, only the subscriptions that have changed are looked at.
 */
export function findShutOut(known: KnownWithTokens, previous?: Snapshot): Map<string, ShutOut> {
  const base = previous && hasSameAccess(known, previous) ? previous : undefined;
  const found = new Map(base?.shutOut);
  for (const { before, after } of known.members.changesSince(base?.members ?? new Members())) {
    if (before) found.delete(before.id);
    const group = after && known.groups.get(after.groupId);
    const shutOut = group && shutOutOf(after, group, known);
    if (shutOut) found.set(after.id, shutOut);
  }
  return found;
}

/**
 * The segments of a group's flows that run a query for none but subscriptions that are shut out. They are halted too,
 * since a plugin that went on getting the items could pass them to its subscriber by its log or a variable.
 */
export function shutOutSegmentsOf({ stream, flows }: Group, { routings, shutOut }: Snapshot): string[] {
  const routing = routings.get(stream.name);
  const querying = flows.filter(({ head }) => head);
  if (!routing || querying.length === 0 || shutOut.size === 0) return [];
  const allowed = [...routing.sinks.values()].filter(({ id }) => !shutOut.has(id));
  const needed = new Set(allowed.flatMap(({ legs }) => legs.flatMap(({ flow }) => chainTo(flow, routing.flows))));
  return querying.filter((flow) => !needed.has(flow)).flatMap(({ segments }) => segments.map(({ id }) => id));
}
