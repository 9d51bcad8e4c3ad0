import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import type { OrderChange, OrderPage, OrderRows, OrderTable } from '#control';
import { ShardedMap } from '../store/sharded-map.js';
import { fitting } from '../pages.js';

const CHANGES_PER_PAGE = 5000;
const NO_ROWS = new ShardedMap<OrderRows[OrderTable]>();

/** What one peer should run, by the ids of groups and connectors. */
export interface Tables {
  readonly groups: Map<string, OrderRows['groups']>;
  readonly connectors: Map<string, OrderRows['connectors']>;
  readonly members: Map<string, ShardedMap<OrderRows['members']>>;
  readonly flows: Map<string, ShardedMap<OrderRows['flows']>>;
  readonly deliveries: Map<string, ShardedMap<OrderRows['deliveries']>>;
}

export interface Version {
  readonly tables: Tables;
  readonly state: NonNullable<OrderPage['state']>;
}

export function emptyTables(): Tables {
  return { groups: new Map(), members: new Map(), flows: new Map(), connectors: new Map(), deliveries: new Map() };
}

function* changesBetween(before: Tables, after: Tables): Generator<OrderChange> {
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

/** The changes to one peer's tables. It keeps each until the peer's cursor has passed it, so a lost answer needs no repair. */
export class OrderFeed {
  #id = randomUUID();
  /** How many changes the peer is known to have. */
  #confirmed = 0;
  #pending: OrderChange[] = [];
  /** What the pending changes lead to. */
  #version: Version | undefined;

  /** `latest` is called only when the peer is near the end of the changes, so that they can't pile up. */
  pageAfter(cursor: string | undefined, latest: () => Version): OrderPage {
    const [id, count] = cursor?.split('/') ?? [];
    const passed = Number(count) - this.#confirmed;
    const isKnown = id === this.#id && passed >= 0 && passed <= this.#pending.length;
    if (isKnown) {
      this.#pending.splice(0, passed);
      this.#confirmed += passed;
    } else if (this.#confirmed > 0) this.#restart();
    if (this.#pending.length <= CHANGES_PER_PAGE) this.#advance(latest());
    const changes = fitting(this.#pending.slice(0, CHANGES_PER_PAGE));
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

  #advance(version: Version): void {
    if (version.tables !== this.#version?.tables)
      for (const change of changesBetween(this.#version?.tables ?? emptyTables(), version.tables))
        this.#pending.push(change);
    this.#version = version;
  }
}
