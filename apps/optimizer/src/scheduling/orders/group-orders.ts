import { isDeepStrictEqual } from 'node:util';
import { PAUSE_TOKEN, type GroupOrder, type MemberOrder, type OrderRows } from '#control';
import { routesOf, type Flow, type RouteEnd, type Routing } from '#planner';
import { shutOutSegmentsOf } from '../../access/index.js';
import { datasetsReadBy, groupsOf, routingOf, segmentTopics, ShardedMap } from '../../store/index.js';
import type { PipelineGroup, Snapshot } from '../../store/index.js';
import { touchedIds } from './touched-ids.js';

function sameFlows(a: Routing['flows'], b: Routing['flows']): boolean {
  return a === b || (a.size === b.size && [...a.values()].every((flow) => b.get(flow.id) === flow));
}

function segmentIdsOf({ segments }: Flow): string[] {
  return segments.map(({ id }) => id);
}

/** The orders for a group's pipelines, by the peer that runs them. */
export function groupOrdersOf(group: PipelineGroup, snapshot: Snapshot): Map<string, GroupOrder> {
  const { stream, exchange, plugins } = group;
  const common = { plugins, owner: group.owner ?? undefined, datasets: datasetsReadBy(group, snapshot.datasets) };
  const place = { exchange, source: stream.topic, partitions: stream.settings.partitions };
  const orders = new Map<string, GroupOrder>();
  for (const { id, peer, generation, partition, isFallback } of group.pipelines) {
    if (peer === null) continue;
    const assignment = { id, generation, partition, isFallback, ...place };
    orders.set(peer, { ...common, assignments: [...(orders.get(peer)?.assignments ?? []), assignment] });
  }
  return orders;
}

/** Keeps the wiring and halt of each member of a group. It looks only at those that a change can have affected. */
export class GroupMemberOrders {
  members = new ShardedMap<MemberOrder>();
  /** The flows that the members read. A flow that they have left stays until the stream's flows change. */
  flows = new ShardedMap<OrderRows['flows']>();
  #last: { readonly group: PipelineGroup; readonly snapshot: Snapshot; readonly routing: Routing } | undefined;

  follow(group: PipelineGroup, snapshot: Snapshot): void {
    const routing = routingOf(snapshot, group.stream);
    const isRerouted = this.#last !== undefined && !sameFlows(this.#last.routing.flows, routing.flows);
    const topicOf = segmentTopics(group.stream, groupsOf(snapshot, group.stream));
    const members = new Map<string, MemberOrder | undefined>();
    const flows = new Map<string, OrderRows['flows']>();
    const add = (ids: string[], reader: Flow | RouteEnd | undefined, isPaused: (id: string) => boolean): void => {
      const { wirings, segments } = routesOf(reader ? [reader] : [], routing, topicOf);
      for (const [flow, own] of Object.entries(segments)) flows.set(flow, own);
      for (const id of ids) {
        const row = { wiring: wirings[id], halt: snapshot.halts.get(id) ?? (isPaused(id) ? PAUSE_TOKEN : undefined) };
        const known = this.members.get(id);
        members.set(id, known && isDeepStrictEqual(known, row) ? known : row);
      }
    };
    for (const id of this.#affected(group, snapshot, isRerouted)) {
      const member = snapshot.members.get(id);
      if (member?.groupId !== group.id) members.set(id, undefined);
      else add([id], routing.routeEnds.get(id), () => member.isPaused || snapshot.shutOut.has(id));
    }
    const shutOutSegments = new Set(shutOutSegmentsOf(group, snapshot));
    for (const flow of group.flows) add(segmentIdsOf(flow), flow, (id) => shutOutSegments.has(id));
    this.members = this.members.with(members);
    this.flows = (isRerouted ? new ShardedMap<OrderRows['flows']>() : this.flows).with(flows);
    this.#last = { group, snapshot, routing };
  }

  /** The ids of the members whose orders may have changed, with all former segments. Some may be in other groups. */
  #affected(group: PipelineGroup, snapshot: Snapshot, isRerouted: boolean): Set<string> {
    const last = this.#last;
    if (!last) return new Set(group.members.map(({ id }) => id));
    const { routeEnds } = routingOf(snapshot, group.stream);
    const before = last.snapshot.shutOut;
    const { shutOut } = snapshot;
    return new Set([
      ...(last.group.members === group.members ? [] : touchedIds(last.group.members, group.members)),
      ...(last.routing.routeEnds === routeEnds ? [] : touchedIds(last.routing.routeEnds.values(), routeEnds.values())),
      ...(isRerouted ? group.members.flatMap(({ id }) => (this.members.get(id)?.wiring ? id : [])) : []),
      ...last.snapshot.halts.keys(),
      ...snapshot.halts.keys(),
      ...[...before.keys(), ...shutOut.keys()].filter((id) => before.has(id) !== shutOut.has(id)),
      ...last.group.flows.flatMap(segmentIdsOf),
    ]);
  }
}
