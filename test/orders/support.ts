import { randomUUID } from 'node:crypto';
import type { Heartbeat, OrderPage } from '#control';
import type { Flow, RouteEnd } from '#planner';
import { DeliveryIndex } from '../../apps/optimizer/src/store/snapshot/delivery-index.js';
import type { DeliveryRow, StreamRow } from '../../apps/optimizer/src/store/entities.js';
import { draftGroup } from '../../apps/optimizer/src/store/snapshot/groups.js';
import { MemberIndex, type MemberRow } from '../../apps/optimizer/src/store/snapshot/member-index.js';
import type { Snapshot } from '../../apps/optimizer/src/store/snapshot/snapshot.js';
import { draftConnector } from '../../apps/optimizer/src/store/snapshot/connector-rows.js';
import { ConnectorsService } from '../../apps/optimizer/src/scheduling/connectors.service.js';
import { OrdersService } from '../../apps/optimizer/src/scheduling/orders/orders.service.js';
import { PeerRegistry } from '../../apps/optimizer/src/store/peers/peer-registry.js';
import { ReportCache } from '../../apps/optimizer/src/store/peers/report-cache.js';
import type { OptimizerSettings } from '../../apps/optimizer/src/common/optimizer-settings.js';

const stream = { name: 's', topic: 'stream.s', settings: { partitions: 1 } } as StreamRow;
const group = draftGroup(randomUUID(), stream, { home: null, requires: [], plugins: [], owner: null }, undefined);
const connector = { ...draftConnector('checkpoint.hooks.delivery', undefined), peer: 'a', generation: 1 };

/** A metastore in memory with one stream. Each subscription has a webhook, and all run on the peer "a". */
export class Subscriptions {
  members = new MemberIndex();
  readonly flows = new Map<string, Flow>();
  readonly routeEnds = new Map<string, RouteEnd>();
  readonly halts = new Map<string, string>();
  readonly shutOut = new Map<string, object>();
  #deliveries = new DeliveryIndex();
  #horizon = 0;
  #snapshot: Snapshot | undefined;

  /** The subscriptions' ids, oldest first. */
  get ids(): string[] {
    return this.members.ofGroup(group.id).map(({ id }) => id);
  }

  add(count: number): string[] {
    const ids = Array.from({ length: count }, () => randomUUID());
    const own = { groupId: group.id, owner: null, isPaused: false, datasets: [] };
    this.#set(ids.map((id) => ({ ...own, id }) as unknown as MemberRow));
    const definition = { type: 'webhook', url: 'https://example.org/', secret: '', format: 'json' } as const;
    const common = { pipeline: connector.id, number: 1, start: 0, topic: null, definition, orders: [] };
    this.#deliveries = this.#deliveries.withRows(ids.map((id): DeliveryRow => ({ ...common, id, subscription: id })));
    this.#horizon += count;
    return ids;
  }

  pause(id: string): void {
    this.#set([{ ...this.members.get(id)!, isPaused: true }]);
  }

  /** Puts an entry into one of the maps, or takes it out if it is there. */
  toggle<Value>(map: Map<string, Value>, id: string, value: Value): void {
    if (!map.delete(id)) map.set(id, value);
    this.#snapshot = undefined;
  }

  /** Gives the flow a new segment. */
  widen(id: string): void {
    const segments = [...(this.flows.get(id)?.segments ?? []), { id: randomUUID(), starts: [this.#horizon++] }];
    this.flows.set(id, { id, peer: '', to: '', carries: 'items', isShared: true, legs: [{ flow: null }], segments });
    this.#snapshot = undefined;
  }

  route(id: string, flow: string): void {
    if (!this.flows.has(flow)) this.widen(flow);
    this.routeEnds.set(id, { id, legs: [{ flow }] } as unknown as RouteEnd);
    this.#snapshot = undefined;
  }

  remove(id: string): void {
    this.members = this.members.without(id);
    for (const map of [this.routeEnds, this.halts, this.shutOut]) map.delete(id);
    const read = [...this.routeEnds.values()].map(({ legs }) => legs[0].flow);
    for (const flow of this.flows.keys()) if (!read.includes(flow)) this.flows.delete(flow);
    this.#deliveries = this.#deliveries.with(new Map([[id, undefined]]));
    this.#snapshot = undefined;
  }

  get snapshot(): Snapshot {
    const pipelines = group.pipelines.map((pipeline) => ({ ...pipeline, peer: 'a', generation: 1 }));
    const flows = [...this.flows.values()];
    return (this.#snapshot ??= {
      streams: new Map([[stream.name, stream]]),
      groups: new Map([[group.id, { ...group, pipelines, flows, members: this.members.ofGroup(group.id) }]]),
      members: this.members,
      connectors: new Map([[connector.id, connector]]),
      deliveries: this.#deliveries,
      horizon: this.#horizon,
      routings: new Map([[stream.name, { flows: new Map(this.flows), routeEnds: new Map(this.routeEnds) }]]),
      halts: new Map(this.halts),
      shutOut: new Map(this.shutOut),
      datasets: [],
      ...Object.fromEntries(['sources', 'publicIds', 'rowIds'].map((name) => [name, new Map()])),
    } as unknown as Snapshot);
  }

  #set(rows: MemberRow[]): void {
    this.members = this.members.with(rows);
    this.#snapshot = undefined;
  }
}

/** A new optimizer's answers to the peer "a", as they come out of a message. */
export function leaderOf(subscriptions: Subscriptions): (cursor: string | undefined) => OrderPage {
  const settings = { allowedTargets: [], peerTimeoutMs: Infinity } as unknown as OptimizerSettings;
  const peers = new PeerRegistry(settings);
  const orders = new OrdersService(
    new ConnectorsService(undefined as never, peers, new ReportCache(), undefined as never, settings),
    peers,
  );
  return (cursor) =>
    JSON.parse(JSON.stringify(orders.pageFor({ peer: 'a', cursor } as Heartbeat, subscriptions.snapshot)));
}
