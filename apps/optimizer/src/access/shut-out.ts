import { chainTo } from '#planner';
import type { MemberRow } from '../catalogue/members.js';
import type { Group, Snapshot } from '../catalogue/snapshot.js';
import { MAY_NOT_SUBSCRIBE, mayReadAll, maySubscribe } from './grants.js';
import { mayRead } from './privacy.js';
import { RESULT_QUOTA_ADVICE } from './quotas.js';
import { resourcesUsedBy, type Known } from './resources.js';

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

/** By their ids, the subscriptions whose owners have no token for them, may no longer read something that they use, or have no room for their results. */
export function findShutOut(known: KnownWithTokens): Map<string, ShutOut> {
  const found = new Map<string, ShutOut>();
  for (const group of known.groups.values()) {
    for (const member of group.members) {
      const shutOut = shutOutOf(member, group, known);
      if (shutOut) found.set(member.id, shutOut);
    }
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
