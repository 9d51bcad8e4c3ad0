import { In, type EntityManager } from 'typeorm';
import { chainTo, memberOf, type Flow, type Routing } from '#planner';
import type { Member } from '#runtime';
import { fitInMessage } from '../../common/index.js';
import { groupsOf, routingOf, segmentTopics, SubscriptionRow, type Snapshot } from '../../store/index.js';

/** The owner of the subscription that a flow's query was made for, or else of one that still reads it. */
function ownerOfFlow(flow: Flow, { flows, routeEnds }: Routing, { members }: Snapshot): string | undefined {
  if (!flow.head || flow.head.owner !== undefined) return flow.head?.owner;
  let reader: string | undefined;
  for (const { id, legs, decision } of routeEnds.values()) {
    if (!legs.some((range) => chainTo(range.flow, flows).includes(flow))) continue;
    reader = id;
    if (!(flow.id in decision.taken)) break;
  }
  return members.get(reader ?? '')?.owner ?? undefined;
}

/** The members with these ids, as many as fit in one message. A member that was removed is null. */
export async function membersOf(
  ids: readonly string[],
  snapshot: Snapshot,
  manager: EntityManager,
): Promise<(Member | null)[]> {
  const wanted = new Set(ids);
  const found = new Map<string, Member>();
  for (const { stream, flows } of snapshot.groups.values()) {
    for (const flow of flows) {
      for (const segment of flow.segments.filter(({ id }) => wanted.has(id)))
        found.set(segment.id, {
          ...memberOf(flow, segment, segmentTopics(stream, groupsOf(snapshot, stream))),
          owner: ownerOfFlow(flow, routingOf(snapshot, stream), snapshot),
        });
    }
  }
  const rows = await manager.findBy(SubscriptionRow, { id: In(ids) });
  for (const { id, serial, results, starts, sides, succession, request, queries, routeEnd, owner } of rows) {
    const [query, fallback] = queries;
    found.set(id, {
      kind: 'subscription',
      id,
      serial,
      output: results,
      starts,
      sides,
      succession: succession ?? undefined,
      prefer: request.prefer,
      owner: owner ?? undefined,
      query,
      fallback,
      reads: routeEnd.reads,
      remainder: routeEnd.remainder,
    });
  }
  return fitInMessage(ids.map((id) => found.get(id) ?? null));
}
