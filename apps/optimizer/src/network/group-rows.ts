import { PAUSE_TOKEN, type GroupOrder, type MemberOrder, type OrderRows } from '#control';
import { routesOf, type Flow, type Routing, type Sink } from '#planner';
import type { Routes } from '#runtime';
import { shutOutSegmentsOf } from '../access/shut-out.js';
import { groupsOf, segmentTopics } from '../catalogue/groups.js';
import type { Group, Snapshot } from '../catalogue/snapshot.js';
import { sourcesOf } from '../datasets/dataset-list.js';
import { routingOf } from '../routing/situations.js';

const PLAIN_MEMBER: MemberOrder = {};

function sameFlows(a: Routing['flows'], b: Routing['flows']): boolean {
  return a === b || (a.size === b.size && [...a.values()].every((flow) => b.get(flow.id) === flow));
}

/** By peer, the group's pipelines that run there. */
export function groupOrdersOf(group: Group, snapshot: Snapshot): Map<string, GroupOrder> {
  const { stream, exchange, plugins } = group;
  const common = { plugins, owner: group.owner ?? undefined, datasets: sourcesOf(group, snapshot.datasets) };
  const place = { exchange, source: stream.topic, partitions: stream.settings.partitions };
  const orders = new Map<string, GroupOrder>();
  for (const { id, peer, generation, partition, isFallback } of group.pipelines) {
    if (peer === null) continue;
    const assignment = { id, generation, partition, isFallback, ...place };
    orders.set(peer, { ...common, assignments: [...(orders.get(peer)?.assignments ?? []), assignment] });
  }
  return orders;
}

/** A group's members with their wirings and halts, and the flows that they read. */
export class GroupRows {
  readonly members = new Map<string, MemberOrder>();
  readonly flows = new Map<string, OrderRows['flows']>();
  readonly #routing: Routing;
  /** By reader. They hold while the stream's flows stay the same. */
  readonly #routes: WeakMap<Flow | Sink, Routes>;

  /** What is unchanged since `former` is not worked out again. */
  constructor(group: Group, snapshot: Snapshot, former: GroupRows | undefined) {
    const { halts, shutOut } = snapshot;
    const routing = routingOf(snapshot, group.stream);
    const topicOf = segmentTopics(group.stream, groupsOf(snapshot, group.stream));
    this.#routing = routing;
    this.#routes = former && sameFlows(former.#routing.flows, routing.flows) ? former.#routes : new WeakMap();
    const add = (id: string, reader: Flow | Sink | undefined, isPaused: boolean): void => {
      const routes = reader && routing.flows.size > 0 ? this.#routesOf(reader, topicOf) : undefined;
      const wiring = routes?.wirings[id];
      const halt = halts.get(id) ?? (isPaused ? PAUSE_TOKEN : undefined);
      const known = former?.members.get(id) ?? PLAIN_MEMBER;
      this.members.set(id, known.wiring === wiring && known.halt === halt ? known : { wiring, halt });
      if (routes) for (const [flow, segments] of Object.entries(routes.segments)) this.flows.set(flow, segments);
    };
    for (const { id, isPaused } of group.members) add(id, routing.sinks.get(id), isPaused || shutOut.has(id));
    const shutOutSegments = new Set(shutOutSegmentsOf(group, snapshot));
    for (const flow of group.flows) for (const { id } of flow.segments) add(id, flow, shutOutSegments.has(id));
  }

  #routesOf(reader: Flow | Sink, topicOf: Parameters<typeof routesOf>[2]): Routes {
    const routes = this.#routes.get(reader) ?? routesOf([reader], this.#routing, topicOf);
    this.#routes.set(reader, routes);
    return routes;
  }
}
