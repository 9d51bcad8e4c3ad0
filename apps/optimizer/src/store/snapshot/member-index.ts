import type { EntityManager } from 'typeorm';
import { SubscriptionRow } from '../entities.js';
import { ShardedMap } from './sharded-map.js';

const COLUMNS = [
  'id',
  'groupId',
  'starts',
  'sides',
  'datasets',
  'hasFallback',
  'hasFailureWebhook',
  'stallId',
  'isStallReported',
  'isPaused',
  'origin',
  'owner',
  'results',
  'isOverQuota',
] as const;

/** What the optimizer keeps of a subscription in memory. */
export type MemberRow = Pick<SubscriptionRow, (typeof COLUMNS)[number]>;

/** A member that comes, goes or is replaced. */
interface MemberChange {
  readonly before?: MemberRow;
  readonly after?: MemberRow;
}

type Lists = ShardedMap<readonly MemberRow[]>;

function keyOfOwner(owner: string | null): string {
  return owner ?? '';
}

function changedLists(lists: Lists, changes: readonly MemberChange[], keyOf: (member: MemberRow) => string): Lists {
  const copies = new Map<string, MemberRow[]>();
  for (const { before, after } of changes) {
    const key = keyOf((after ?? before) as MemberRow);
    const list = copies.get(key) ?? [...(lists.get(key) ?? [])];
    copies.set(key, list);
    if (before) list.splice(list.indexOf(before), 1, ...(after ? [after] : []));
    else list.push(after as MemberRow);
  }
  return lists.with([...copies].map(([key, list]) => [key, list.length > 0 ? list : undefined]));
}

/** Caches what `only` returns, by the owner's list. Changes by other owners leave that list as it is. */
const subsets = new WeakMap<readonly MemberRow[], MemberIndex>();

/** All subscriptions, indexed for each kind of look-up. It is immutable, and a changed copy shares most of it. */
export class MemberIndex {
  constructor(
    private readonly byId = new ShardedMap<MemberRow>(),
    private readonly byGroup: Lists = new ShardedMap(),
    private readonly byOwner: Lists = new ShardedMap(),
    /** For each edited subscription's row, the id that its users know. */
    readonly publicIds = new ShardedMap<string>(),
    /** For each such public id, the id of the present row. */
    readonly rowIds = new ShardedMap<string>(),
  ) {}

  get size(): number {
    return this.byId.size;
  }

  get(id: string): MemberRow | undefined {
    return this.byId.get(id);
  }

  has(id: string): boolean {
    return this.get(id) !== undefined;
  }

  /** The members come in no particular order. */
  values(): Generator<MemberRow> {
    return this.byId.values();
  }

  /** A group's subscriptions, oldest first. */
  ofGroup(id: string): readonly MemberRow[] {
    return this.byGroup.get(id) ?? [];
  }

  /** An owner's subscriptions, oldest first. */
  ofOwner(owner: string | null): readonly MemberRow[] {
    return this.byOwner.get(keyOfOwner(owner)) ?? [];
  }

  /** An index of this owner's subscriptions alone. */
  only(owner: string): MemberIndex {
    const own = this.ofOwner(owner);
    if (own.length === this.size) return this;
    const subset = subsets.get(own) ?? new MemberIndex().#changed(own.map((after) => ({ after })));
    subsets.set(own, subset);
    return subset;
  }

  changesSince(earlier: MemberIndex): MemberChange[] {
    return this.byId.changesSince(earlier.byId);
  }

  /** Adds or replaces members, and keeps only their COLUMNS. A member's group and owner never change. */
  with(rows: readonly MemberRow[]): MemberIndex {
    const trimmed = (row: MemberRow): MemberRow =>
      Object.fromEntries(COLUMNS.map((column) => [column, row[column]])) as MemberRow;
    return this.#changed(rows.map((row) => ({ before: this.get(row.id), after: trimmed(row) })));
  }

  without(id: string | undefined): MemberIndex {
    const before = this.get(id ?? '');
    return before ? this.#changed([{ before }]) : this;
  }

  #changed(changes: readonly MemberChange[]): MemberIndex {
    const rows: [string, MemberRow | undefined][] = [];
    const publicIds: [string, string | undefined][] = [];
    const rowIds: [string, string | undefined][] = [];
    for (const { before, after } of changes) {
      const { id, origin } = (after ?? before) as MemberRow;
      rows.push([id, after]);
      if (!origin) continue;
      publicIds.push([id, after && origin.id]);
      rowIds.push([origin.id, after?.id]);
    }
    return new MemberIndex(
      this.byId.with(rows),
      changedLists(this.byGroup, changes, ({ groupId }) => groupId),
      changedLists(this.byOwner, changes, ({ owner }) => keyOfOwner(owner)),
      this.publicIds.with(publicIds),
      this.rowIds.with(rowIds),
    );
  }
}

export async function loadMembers(manager: EntityManager): Promise<MemberIndex> {
  const select = Object.fromEntries(COLUMNS.map((column) => [column, true]));
  const rows = await manager.find(SubscriptionRow, { select, order: { serial: 'ASC' } });
  return new MemberIndex().with(rows);
}
