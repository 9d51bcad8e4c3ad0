import type { EntityManager } from 'typeorm';
import { GroupRow, PipelineRow, StreamRow, SubscriptionRow } from './entities.js';

export type MemberRow = Pick<
  SubscriptionRow,
  'id' | 'groupId' | 'hasFallback' | 'hasFailureWebhook' | 'stallId' | 'isStallReported'
>;

export interface Group extends Omit<GroupRow, 'stream'> {
  readonly stream: StreamRow;
  readonly pipelines: readonly PipelineRow[];
  readonly members: readonly MemberRow[];
}

/** The catalogue without the queries: all that placement and heartbeats need. */
export interface Snapshot {
  readonly revision: string;
  readonly streams: ReadonlyMap<string, StreamRow>;
  readonly groups: ReadonlyMap<string, Group>;
  /** The highest serial that a subscription ever had. */
  readonly horizon: number;
}

export async function loadSnapshot(manager: EntityManager, revision: string): Promise<Snapshot> {
  // First, so that every subscription up to it is in the lists unless it was removed.
  const [{ horizon }] = await manager.query<{ horizon: string }[]>(
    'SELECT last_value - (NOT is_called)::int AS horizon FROM subscription_serial_seq',
  );
  const streams = new Map((await manager.find(StreamRow)).map((stream) => [stream.name, stream]));
  const rows = await manager.find(GroupRow);
  const groups = new Map(
    rows.map((row) => [
      row.id,
      {
        ...row,
        stream: streams.get(row.stream) as StreamRow,
        pipelines: [] as PipelineRow[],
        members: [] as MemberRow[],
      },
    ]),
  );
  for (const pipeline of await manager.find(PipelineRow, { order: { partition: 'ASC' } }))
    groups.get(pipeline.groupId)?.pipelines.push(pipeline);
  const select = {
    id: true,
    groupId: true,
    hasFallback: true,
    hasFailureWebhook: true,
    stallId: true,
    isStallReported: true,
  };
  for (const member of await manager.find(SubscriptionRow, { select, order: { serial: 'ASC' } }))
    groups.get(member.groupId)?.members.push(member);
  return { revision, streams, groups, horizon: Number(horizon) };
}

export function pipelinesOf({ groups }: Snapshot): [PipelineRow, Group][] {
  return [...groups.values()].flatMap((group) =>
    group.pipelines.map((pipeline): [PipelineRow, Group] => [pipeline, group]),
  );
}
