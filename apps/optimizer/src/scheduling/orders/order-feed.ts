import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import type { OrderChange, OrderPage, OrderRows, OrderTable } from '#control';
import { fitInMessage } from '../../common/index.js';
import { ShardedMap } from '../../store/index.js';

const CHANGES_PER_PAGE = 5000;
const NO_ROWS = new ShardedMap<OrderRows[OrderTable]>();

/** What one peer should run, by the ids of groups and connectors. */
export interface PeerTables {
  readonly groups: Map<string, OrderRows['groups']>;
  readonly connectors: Map<string, OrderRows['connectors']>;
  readonly members: Map<string, ShardedMap<OrderRows['members']>>;
  readonly flows: Map<string, ShardedMap<OrderRows['flows']>>;
  readonly deliveries: Map<string, ShardedMap<OrderRows['deliveries']>>;
}

export interface OrdersVersion {
  readonly tables: PeerTables;
  readonly state: NonNullable<OrderPage['state']>;
}

export function emptyTables(): PeerTables {
  return { groups: new Map(), members: new Map(), flows: new Map(), connectors: new Map(), deliveries: new Map() };
}

function* changesBetween(before: PeerTables, after: PeerTables): Generator<OrderChange> {
  for (const table of ['groups', 'connectors'] as const) {
    for (const id of new Set([...before[table].keys(), ...after[table].keys()])) {
      const row = after[table].get(id);
      if (!isDeepStrictEqual(before[table].get(id), row)) yield { table, parent: id, id, row };
    }
  }
  for (const table of ['members', 'flows', 'deliveries'] as const) {
    for (const parent of new Set([...before[table].keys(), ...after[table].keys()])) {
      const former = before[table].get(parent) ?? NO_ROWS;
      const rows: typeof NO_ROWS = after[table].get(parent) ?? NO_ROWS;
      for (const { key: id, before: known, after: row } of rows.changesSince(former))
        if (!isDeepStrictEqual(known, row)) yield { table, parent, id, row };
    }
  }
}

/** Feeds one peer the changes to its tables. Each is kept until the peer's cursor has passed it, in case it is lost. */
export class OrderFeed {
  #id = randomUUID();
  /** How many changes the peer is known to have. */
  #confirmed = 0;
  #pending: OrderChange[] = [];
  /** The tables that the pending changes lead to. */
  #version: OrdersVersion | undefined;

  /** The changes after a cursor. New ones are taken from `latest` only near the end, so that they can't pile up. */
  pageAfter(cursor: string | undefined, latest: () => OrdersVersion): OrderPage {
    const [id, count] = cursor?.split('/') ?? [];
    const passed = Number(count) - this.#confirmed;
    const isKnown = id === this.#id && passed >= 0 && passed <= this.#pending.length;
    if (isKnown) {
      this.#pending.splice(0, passed);
      this.#confirmed += passed;
    } else if (this.#confirmed > 0) this.#restart();
    if (this.#pending.length <= CHANGES_PER_PAGE) this.#advance(latest());
    const changes = fitInMessage(this.#pending.slice(0, CHANGES_PER_PAGE));
    return {
      cursor: `${this.#id}/${this.#confirmed + changes.length}`,
      isFirst: !isKnown,
      changes,
      state: changes.length === this.#pending.length ? this.#version?.state : undefined,
    };
  }

  #restart(): void {
    this.#id = randomUUID();
    this.#confirmed = 0;
    this.#pending = [];
    this.#version = undefined;
  }

  #advance(version: OrdersVersion): void {
    if (version.tables !== this.#version?.tables)
      for (const change of changesBetween(this.#version?.tables ?? emptyTables(), version.tables))
        this.#pending.push(change);
    this.#version = version;
  }
}
