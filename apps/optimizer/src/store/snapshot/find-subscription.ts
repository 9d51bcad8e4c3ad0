import type { EntityManager } from 'typeorm';
import { Refusal } from '#control';
import { layoutOf, type ResultLayout } from '#plan';
import { SubscriptionRow, type StreamRow } from '../entities.js';
import { groupOfMember, rowIdOf } from './groups.js';
import type { PipelineGroup, Snapshot } from './snapshot.js';

/** A subscription's row without its large columns. */
export type ListedRow = Omit<SubscriptionRow, 'queries' | 'sink'>;

interface SubscriptionIdentity {
  readonly id: string;
  readonly serial: number;
  readonly firstResult: number;
  readonly layout: ResultLayout;
}

// The functions that find a subscription take either the id that users know, or that of its row.

export function findGroupOf(id: string, snapshot: Snapshot): PipelineGroup {
  const group = groupOfMember(rowIdOf(id, snapshot), snapshot);
  if (!group) throw new Refusal(404, `There is no subscription "${id}".`);
  return group;
}

export async function findSubscriptionRow(
  id: string,
  snapshot: Snapshot,
  manager: EntityManager,
): Promise<SubscriptionRow> {
  findGroupOf(id, snapshot);
  const row = await manager.findOneBy(SubscriptionRow, { id: rowIdOf(id, snapshot) });
  if (!row) throw new Refusal(503, `The subscription "${id}" has just changed. Try again.`);
  return row;
}

/** The stream that a named subscription or a plan's operator writes. */
export function outputOf({ id }: SubscriptionRow, { streams }: Snapshot): StreamRow | undefined {
  return [...streams.values()].find(({ producer }) => producer === id);
}

/** What stays the same through a subscription's edits. Its table of results keeps the columns of earlier queries. */
export function identityOf(row: SubscriptionRow): SubscriptionIdentity {
  return identityWith(row, layoutOf(...row.queries));
}

/** The same as `identityOf`, for a caller that has the layout of the row's own queries already. */
export function identityWith(
  { id, serial, succession, origin }: ListedRow,
  layout: ResultLayout,
): SubscriptionIdentity {
  if (!origin) return { id, serial, firstResult: succession?.firstResult ?? 0, layout };
  const added = layout.columns.filter(({ path }) => !origin.columns.some((column) => column.path === path));
  const columns = [...origin.columns, ...added];
  return { id: origin.id, serial: origin.serial, firstResult: origin.firstResult, layout: { ...layout, columns } };
}

export function refuseIfOperator(row: SubscriptionRow, snapshot: Snapshot, advice: string): void {
  if (row.request.name === undefined && outputOf(row, snapshot))
    throw new Refusal(409, `The subscription ${row.id} is an operator of a plan. ${advice}`);
}
