import { Injectable } from '@nestjs/common';
import type { ConnectorOrder, Heartbeat, OrderPage } from '#control';
import { groupServedBy, PeerRegistry, type Snapshot } from '../../store/index.js';
import { ConnectorsService } from '../connectors.service.js';
import { DeliveryLists } from './delivery-lists.js';
import { GroupMemberOrders, groupOrdersOf } from './group-orders.js';
import { emptyTables, OrderFeed, type OrdersVersion, type PeerTables } from './order-feed.js';

const NOTHING = emptyTables();

/** Tells each peer how what it should run has changed. The work is done once for a snapshot, not for each heartbeat. */
@Injectable()
export class OrdersService {
  readonly #feeds = new Map<string, OrderFeed>();
  #snapshot: Snapshot | undefined;
  #revision = 0;
  /** What each peer should run, by the peer's id. */
  #tables = new Map<string, PeerTables>();
  readonly #groups = new Map<string, GroupMemberOrders>();
  readonly #deliveries: DeliveryLists;

  constructor(
    connectors: ConnectorsService,
    private readonly peers: PeerRegistry,
  ) {
    this.#deliveries = new DeliveryLists(connectors);
  }

  /** The next changes for a heartbeat's sender. `snapshot` must be no older than that of any earlier call. */
  pageFor({ peer, cursor }: Heartbeat, snapshot: Snapshot): OrderPage {
    const feed = this.#feeds.get(peer) ?? new OrderFeed();
    this.#feeds.set(peer, feed);
    return feed.pageAfter(cursor, () => this.#versionFor(peer, snapshot));
  }

  #versionFor(peer: string, snapshot: Snapshot): OrdersVersion {
    if (snapshot !== this.#snapshot) {
      this.#tables = new Map();
      this.#addGroups(snapshot);
      this.#addConnectors(snapshot);
      this.#snapshot = snapshot;
      this.#revision++;
      for (const id of this.#feeds.keys()) if (id !== peer && this.peers.isLost(id)) this.#feeds.delete(id);
    }
    const state = { horizon: snapshot.horizon, revision: this.#revision };
    return { tables: this.#tables.get(peer) ?? NOTHING, state };
  }

  #tablesOf(peer: string): PeerTables {
    const tables = this.#tables.get(peer) ?? emptyTables();
    this.#tables.set(peer, tables);
    return tables;
  }

  #addGroups(snapshot: Snapshot): void {
    for (const id of this.#groups.keys()) if (!snapshot.groups.has(id)) this.#groups.delete(id);
    for (const [id, group] of snapshot.groups) {
      const rows = this.#groups.get(id) ?? new GroupMemberOrders();
      this.#groups.set(id, rows);
      rows.follow(group, snapshot);
      for (const [peer, order] of groupOrdersOf(group, snapshot)) {
        const tables = this.#tablesOf(peer);
        tables.groups.set(id, order);
        tables.members.set(id, rows.members);
        tables.flows.set(id, rows.flows);
      }
    }
  }

  #addConnectors(snapshot: Snapshot): void {
    this.#deliveries.follow(snapshot);
    const fed = new Map(
      [...snapshot.sources.values()].map(({ pipeline, definition }) => [pipeline, definition.stream]),
    );
    for (const connector of snapshot.connectors.values()) {
      const { id, peer, generation, isFallback } = connector;
      // A source that waits for a peer with its folder runs nowhere.
      if (peer === null || isFallback) continue;
      const list = this.#deliveries.of(id);
      const stream = list ? groupServedBy(connector, snapshot)?.stream : snapshot.streams.get(fed.get(id) ?? '');
      const order: ConnectorOrder = { kind: list ? 'deliveries' : 'source', generation, source: stream?.topic };
      const tables = this.#tablesOf(peer);
      tables.connectors.set(id, order);
      if (list) tables.deliveries.set(id, list);
    }
  }
}
