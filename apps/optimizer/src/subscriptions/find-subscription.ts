import type { EntityManager } from 'typeorm';
import { Refusal } from '#control';
import { layoutOf, type ResultLayout } from '#plan';
import { SubscriptionRow, type StreamRow } from '../store/entities.js';
import { groupOfMember, rowIdOf } from '../store/groups.js';
import type { Group, Snapshot } from '../store/snapshot.js';

/** A subscription's row without its large columns. */
export type ListedRow = Omit<SubscriptionRow, 'queries' | 'sink'>;

interface Identity {
  readonly id: string;
  readonly serial: number;
  readonly firstResult: number;
  readonly layout: ResultLayout;
}

// These take the id that users know, or that of the row.

export function findGroupOf(id: string, snapshot: Snapshot): Group {
  const group = groupOfMember(rowIdOf(id, snapshot), snapshot);
  if (!group) throw new Refusal(404, `There is no subscription "${id}".`);
  return group;
}

export async function findRow(id: string, snapshot: Snapshot, manager: EntityManager): Promise<SubscriptionRow> {
  findGroupOf(id, snapshot);
  const row = await manager.findOneBy(SubscriptionRow, { id: rowIdOf(id, snapshot) });
  if (!row) throw new Refusal(503, `The subscription "${id}" has just changed. Try again.`);
  return row;
}

/** The stream that a named subscription or a plan's operator writes. */
export function outputOf({ id }: SubscriptionRow, { streams }: Snapshot): StreamRow | undefined {
  return [...streams.values()].find(({ producer }) => producer === id);
}

/** What stays the same through edits. Its table of results keeps the columns of its earlier queries. */
export function identityOf(row: SubscriptionRow): Identity {
  return identityWith(row, layoutOf(...row.queries));
}

/** The same, given the layout of the row's own queries. */
export function identityWith({ id, serial, succession, origin }: ListedRow, layout: ResultLayout): Identity {
  if (!origin) return { id, serial, firstResult: succession?.firstResult ?? 0, layout };
  const added = layout.columns.filter(({ path }) => !origin.columns.some((column) => column.path === path));
  const columns = [...origin.columns, ...added];
  return { id: origin.id, serial: origin.serial, firstResult: origin.firstResult, layout: { ...layout, columns } };
}
