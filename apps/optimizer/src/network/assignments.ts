import { In, type EntityManager } from 'typeorm';
import { PAUSE_TOKEN, type Orders } from '#control';
import type { Member } from '#runtime';
import { chainTo, memberOf, routesOf, type Flow, type Routing } from '#planner';
import { shutOutSegmentsOf } from '../access/shut-out.js';
import { SubscriptionRow } from '../catalogue/entities.js';
import { groupsOf, memberIdsOf, segmentTopics } from '../catalogue/groups.js';
import type { MemberRow } from '../catalogue/members.js';
import { pipelinesOf, type Snapshot } from '../catalogue/snapshot.js';
import { sourcesOf } from '../datasets/dataset-list.js';
import { fitting } from '../pages.js';
import { routingOf } from '../routing/situations.js';

function haltOf({ id, isPaused }: MemberRow, { halts, shutOut }: Snapshot): [id: string, token: string][] {
  const token = halts.get(id) ?? (isPaused || shutOut.has(id) ? PAUSE_TOKEN : undefined);
  return token === undefined ? [] : [[id, token]];
}

/** One that waits for a peer with its folder runs nowhere. */
export function connectorsOf(peer: string, { connectors, sources, streams }: Snapshot): Orders['connectors'] {
  const fed = new Map([...sources.values()].map(({ pipeline, definition }) => [pipeline, definition.stream]));
  return [...connectors.values()].flatMap(({ id, generation, ...place }) =>
    place.peer === peer && !place.isFallback ? { id, generation, source: streams.get(fed.get(id) ?? '')?.topic } : [],
  );
}

export function assignmentsOf(peer: string, snapshot: Snapshot): Orders['assignments'] {
  return pipelinesOf(snapshot)
    .filter(([pipeline]) => pipeline.peer === peer)
    .map(([{ id, generation, partition, isFallback }, group]) => {
      const { stream, exchange, members, flows } = group;
      const routing = routingOf(snapshot, stream);
      const readers = [...flows, ...members.flatMap((member) => routing.sinks.get(member.id) ?? [])];
      const routes = routesOf(readers, routing, segmentTopics(stream, groupsOf(snapshot, stream)));
      const { topic: source, settings } = stream;
      const memberIds = memberIdsOf(group);
      return {
        id,
        generation,
        partition,
        isFallback,
        exchange,
        source,
        partitions: settings.partitions,
        members: memberIds,
        plugins: group.plugins,
        owner: group.owner ?? undefined,
        datasets: partition === null ? [] : sourcesOf(group, snapshot.datasets),
        routes,
        halts: Object.fromEntries([
          ...shutOutSegmentsOf(group, snapshot).map((segment) => [segment, PAUSE_TOKEN] as const),
          ...[...snapshot.halts].filter(([member]) => memberIds.includes(member)),
          ...members.flatMap((member) => haltOf(member, snapshot)),
        ]),
      };
    });
}

/** The owner of the subscription that a flow's query was made for, or else of one that still reads it. */
function ownerOfFlow(flow: Flow, { flows, sinks }: Routing, { members }: Snapshot): string | undefined {
  if (!flow.head || flow.head.owner !== undefined) return flow.head?.owner;
  let reader: string | undefined;
  for (const { id, legs, decision } of sinks.values()) {
    if (!legs.some((leg) => chainTo(leg.flow, flows).includes(flow))) continue;
    reader = id;
    if (!(flow.id in decision.taken)) break;
  }
  return members.get(reader ?? '')?.owner ?? undefined;
}

/** As many of them as fit in one message. Those that were removed are null. */
export async function membersOf(
  ids: readonly string[],
  snapshot: Snapshot,
  manager: EntityManager,
): Promise<(Member | null)[]> {
  const [wanted, found] = [new Set(ids), new Map<string, Member>()];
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
  for (const { id, serial, results, starts, sides, succession, request, queries, sink, owner } of rows) {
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
      reads: sink.reads,
      remainder: sink.remainder,
    });
  }
  return fitting(ids.map((id) => found.get(id) ?? null));
}
