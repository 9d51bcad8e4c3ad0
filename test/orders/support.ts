import { randomUUID } from 'node:crypto';
import type { Heartbeat, OrderPage } from '#control';
import { Deliveries } from '../../apps/optimizer/src/catalogue/deliveries.js';
import type { DeliveryRow, StreamRow } from '../../apps/optimizer/src/catalogue/entities.js';
import { draftGroup } from '../../apps/optimizer/src/catalogue/groups.js';
import type { MemberRow } from '../../apps/optimizer/src/catalogue/members.js';
import type { Snapshot } from '../../apps/optimizer/src/catalogue/snapshot.js';
import { draftConnector } from '../../apps/optimizer/src/connectors/connector-rows.js';
import { ConnectorsService } from '../../apps/optimizer/src/connectors/connectors.service.js';
import { OrdersService } from '../../apps/optimizer/src/network/orders.service.js';
import { PeerRegistry } from '../../apps/optimizer/src/network/peer-registry.js';
import { ReportBoard } from '../../apps/optimizer/src/network/report-board.js';
import type { OptimizerSettings } from '../../apps/optimizer/src/optimizer-settings.js';

const stream = { name: 's', topic: 'stream.s', settings: { partitions: 1 } } as StreamRow;
const group = draftGroup(randomUUID(), stream, { home: null, requires: [], plugins: [], owner: null }, undefined);
const connector = { ...draftConnector('checkpoint.hooks.delivery', undefined), peer: 'a', generation: 1 };

/** A catalogue in memory with one stream. Each subscription has a webhook, and all run on the peer "a". */
export class Subscriptions {
  readonly members = new Map<string, MemberRow>();
  #deliveries = new Deliveries();
  #horizon = 0;
  #snapshot: Snapshot | undefined;

  add(count: number): string[] {
    const ids = Array.from({ length: count }, () => randomUUID());
    for (const id of ids) this.#set({ id, owner: null, isPaused: false, datasets: [] } as unknown as MemberRow);
    const definition = { type: 'webhook', url: 'https://example.org/', secret: '', format: 'json' } as const;
    const common = { pipeline: connector.id, number: 1, start: 0, topic: null, definition, orders: [] };
    this.#deliveries = this.#deliveries.withRows(ids.map((id): DeliveryRow => ({ ...common, id, subscription: id })));
    this.#horizon += count;
    return ids;
  }

  pause(id: string): void {
    this.#set({ ...this.members.get(id)!, isPaused: true });
  }

  remove(id: string): void {
    this.members.delete(id);
    this.#deliveries = this.#deliveries.with(new Map([[id, undefined]]));
    this.#snapshot = undefined;
  }

  get snapshot(): Snapshot {
    const pipelines = group.pipelines.map((pipeline) => ({ ...pipeline, peer: 'a', generation: 1 }));
    return (this.#snapshot ??= {
      streams: new Map([[stream.name, stream]]),
      groups: new Map([[group.id, { ...group, pipelines, members: [...this.members.values()] }]]),
      members: new Map(this.members),
      connectors: new Map([[connector.id, connector]]),
      deliveries: this.#deliveries,
      horizon: this.#horizon,
      datasets: [],
      ...Object.fromEntries(['routings', 'halts', 'shutOut', 'sources', 'rowIds'].map((name) => [name, new Map()])),
    } as unknown as Snapshot);
  }

  #set(member: MemberRow): void {
    this.members.set(member.id, member);
    this.#snapshot = undefined;
  }
}

/** A new optimizer's answers to the peer "a", as they come out of a message. */
export function leaderOf(subscriptions: Subscriptions): (cursor: string | undefined) => OrderPage {
  const settings = { allowedTargets: [], peerTimeoutMs: Infinity } as unknown as OptimizerSettings;
  const peers = new PeerRegistry(settings);
  const orders = new OrdersService(
    new ConnectorsService(undefined as never, peers, new ReportBoard(), settings),
    peers,
  );
  return (cursor) =>
    JSON.parse(JSON.stringify(orders.pageFor({ peer: 'a', cursor } as Heartbeat, subscriptions.snapshot)));
}
