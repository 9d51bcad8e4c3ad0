import { In, type EntityManager } from 'typeorm';
import { DeliveryRow } from '../entities.js';
import { ShardedMap } from './sharded-map.js';

/** Each changed delivery's new row by its id, or undefined if it is removed. */
type DeliveryChanges = ReadonlyMap<string, DeliveryRow | undefined>;

/** Kafka treats "." and "_" in a topic's name as the same. */
function keyOfTopic(topic: string): string {
  return topic.replaceAll('.', '_');
}

/** All deliveries, with an index for each way in which they are looked up. It is immutable. */
export class DeliveryIndex {
  constructor(
    private readonly byId = new ShardedMap<DeliveryRow>(),
    private readonly bySubscription = new ShardedMap<readonly DeliveryRow[]>(),
    private readonly byTopic = new ShardedMap<DeliveryRow>(),
  ) {}

  get size(): number {
    return this.byId.size;
  }

  [Symbol.iterator](): Iterator<DeliveryRow> {
    return this.byId.values();
  }

  get(id: string): DeliveryRow | undefined {
    return this.byId.get(id);
  }

  /** The deliveries of the subscription that users know by this id, in the order of their numbers. */
  of(publicId: string): readonly DeliveryRow[] {
    return this.bySubscription.get(publicId) ?? [];
  }

  writerOf(topic: string): DeliveryRow | undefined {
    return this.byTopic.get(keyOfTopic(topic));
  }

  /** The rows that are new or changed, and the former rows of the deliveries that were removed. */
  changedSince(former: DeliveryIndex): DeliveryRow[] {
    return this.byId.changesSince(former.byId).flatMap(({ before, after }) => after ?? before ?? []);
  }

  withRows(rows: readonly DeliveryRow[]): DeliveryIndex {
    return this.with(new Map(rows.map((row) => [row.id, row])));
  }

  with(changes: DeliveryChanges): DeliveryIndex {
    if (changes.size === 0) return this;
    const lists = new Map<string, DeliveryRow[]>();
    const listOf = ({ subscription }: DeliveryRow): DeliveryRow[] => {
      const list = lists.get(subscription) ?? this.of(subscription).filter(({ id }) => !changes.has(id));
      lists.set(subscription, list);
      return list;
    };
    const topics = new Map<string, DeliveryRow | undefined>();
    for (const row of [...changes.keys()].flatMap((id) => this.get(id) ?? [])) {
      listOf(row);
      if (row.topic !== null) topics.set(keyOfTopic(row.topic), undefined);
    }
    for (const row of [...changes.values()].filter((own) => own !== undefined)) {
      listOf(row).push(row);
      if (row.topic !== null) topics.set(keyOfTopic(row.topic), row);
    }
    const sorted = [...lists].map(
      ([id, list]) => [id, list.length > 0 ? list.sort((a, b) => a.number - b.number) : undefined] as const,
    );
    return new DeliveryIndex(this.byId.with(changes), this.bySubscription.with(sorted), this.byTopic.with(topics));
  }
}

/** What each transaction has written. All writes of deliveries go through this file, so they are loaded only once. */
const written = new WeakMap<EntityManager, Map<string, DeliveryRow | undefined>>();

function note(manager: EntityManager, id: string, row: DeliveryRow | undefined): void {
  written.set(manager, (written.get(manager) ?? new Map<string, DeliveryRow | undefined>()).set(id, row));
}

export async function saveDeliveries(manager: EntityManager, rows: readonly DeliveryRow[]): Promise<void> {
  if (rows.length === 0) return;
  await manager.upsert<object>(DeliveryRow, [...rows], ['id']);
  for (const row of rows) note(manager, row.id, row);
}

export async function removeDeliveries(manager: EntityManager, rows: readonly DeliveryRow[]): Promise<void> {
  const ids = rows.map(({ id }) => id);
  await manager.delete(DeliveryRow, { id: In(ids) });
  for (const id of ids) note(manager, id, undefined);
}

export function deliveriesWrittenBy(manager: EntityManager): DeliveryChanges {
  return written.get(manager) ?? new Map();
}
