import type { EntityManager } from 'typeorm';
import { SubscriptionRow } from './entities.js';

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

/** By id, oldest first. */
export type Members = ReadonlyMap<string, MemberRow>;

export async function loadMembers(manager: EntityManager): Promise<Members> {
  const select = Object.fromEntries(COLUMNS.map((column) => [column, true]));
  const rows = await manager.find(SubscriptionRow, { select, order: { serial: 'ASC' } });
  return new Map(rows.map((row) => [row.id, row]));
}

/** Adds or replaces one. Of a whole row, it keeps no more than a member has. */
export function withMember(members: Members, row: MemberRow): Members {
  return new Map(members).set(row.id, Object.fromEntries(COLUMNS.map((column) => [column, row[column]])) as MemberRow);
}
