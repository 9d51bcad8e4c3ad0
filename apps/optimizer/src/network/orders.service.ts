import { Injectable } from '@nestjs/common';
import type { ConnectorOrder, Heartbeat, OrderPage } from '#control';
import type { Snapshot } from '../store/snapshot.js';
import { ConnectorsService } from '../connectors/connectors.service.js';
import { groupServedBy } from '../connectors/sharing-keys.js';
import { DeliveryLists } from './delivery-lists.js';
import { GroupRows, groupOrdersOf } from './group-rows.js';
import { emptyTables, OrderFeed, type Tables, type Version } from './order-feed.js';
import { PeerRegistry } from './peer-registry.js';

const NOTHING = emptyTables();

/** Tells each peer how what it should run has changed. The work is done once for a snapshot, not for each heartbeat. */
@Injectable()
export class OrdersService {
  readonly #feeds = new Map<string, OrderFeed>();
  #snapshot: Snapshot | undefined;
  #revision = 0;
  /** By peer. */
  #tables = new Map<string, Tables>();
  readonly #groups = new Map<string, GroupRows>();
  readonly #deliveries: DeliveryLists;

  constructor(
    connectors: ConnectorsService,
    private readonly peers: PeerRegistry,
  ) {
    this.#deliveries = new DeliveryLists(connectors);
  }

  /** `snapshot` must be no older than that of any earlier call. */
  pageFor({ peer, cursor }: Heartbeat, snapshot: Snapshot): OrderPage {
    const feed = this.#feeds.get(peer) ?? new OrderFeed();
    this.#feeds.set(peer, feed);
    return feed.pageAfter(cursor, () => this.#versionFor(peer, snapshot));
  }

  #versionFor(peer: string, snapshot: Snapshot): Version {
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

  #tablesOf(peer: string): Tables {
    const tables = this.#tables.get(peer) ?? emptyTables();
    this.#tables.set(peer, tables);
    return tables;
  }

  #addGroups(snapshot: Snapshot): void {
    for (const id of this.#groups.keys()) if (!snapshot.groups.has(id)) this.#groups.delete(id);
    for (const [id, group] of snapshot.groups) {
      const rows = this.#groups.get(id) ?? new GroupRows();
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
      // One that waits for a peer with its folder runs nowhere.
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
