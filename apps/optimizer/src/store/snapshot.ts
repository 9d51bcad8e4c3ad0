import { isDeepStrictEqual } from 'node:util';
import type { EntityManager } from 'typeorm';
import type { Flow } from '#planner';
import { findShutOut, type ShutOut } from '../access/shut-out.js';
import { GroupRow, PipelineRow, SourceRow, StreamRow } from './entities.js';
import { keyOfFlow, textOfKey } from './groups.js';
import type { MemberRow, Members } from './members.js';
import type { Plans } from './plans.js';

export interface Group extends Omit<GroupRow, 'stream'> {
  readonly stream: StreamRow;
  readonly pipelines: readonly PipelineRow[];
  readonly members: readonly MemberRow[];
  /** Those that it writes. */
  readonly flows: readonly Flow[];
}

/** The catalogue without the queries: all that planning, placement and heartbeats need. */
export interface Snapshot extends Plans {
  readonly revision: string;
  readonly streams: ReadonlyMap<string, StreamRow>;
  readonly groups: ReadonlyMap<string, Group>;
  /** By name. */
  readonly sources: ReadonlyMap<string, SourceRow>;
  /** Where the sources and deliveries run. */
  readonly connectors: ReadonlyMap<string, PipelineRow>;
  /** Those of all members, also in an owner's view. */
  readonly publicIds: Members['publicIds'];
  readonly rowIds: Members['rowIds'];
  /** The subscriptions that stand still because their owners have lost their access. */
  readonly shutOut: ReadonlyMap<string, ShutOut>;
}

function flowsOf(group: GroupRow, stream: StreamRow, { routings }: Plans): Flow[] {
  const key = textOfKey(group);
  return [...(routings.get(stream.name)?.flows.values() ?? [])].filter(
    (flow) => textOfKey(keyOfFlow(stream, flow)) === key,
  );
}

/** Without what the planner knows of a stream that is being removed. */
export function withoutStream(snapshot: Snapshot, name: string): Snapshot {
  const routings = new Map(snapshot.routings);
  const statistics = new Map(snapshot.statistics);
  for (const byStream of [routings, statistics]) byStream.delete(name);
  return { ...snapshot, routings, statistics };
}

/** Whether a query compiles to the same in both. */
export function hasSameTables(a: Snapshot, b: Snapshot): boolean {
  return a.streams === b.streams && a.datasets === b.datasets && a.plugins === b.plugins;
}

/** `previous` only saves work. */
export async function loadSnapshot(
  manager: EntityManager,
  revision: string,
  plans: Plans,
  previous?: Snapshot,
): Promise<Snapshot> {
  const loaded = new Map((await manager.find(StreamRow)).map((stream) => [stream.name, stream]));
  const streams = previous && isDeepStrictEqual(previous.streams, loaded) ? previous.streams : loaded;
  const rows = await manager.find(GroupRow);
  const groups = new Map(
    rows.map((row) => [
      row.id,
      {
        ...row,
        stream: streams.get(row.stream) as StreamRow,
        pipelines: [] as PipelineRow[],
        members: plans.members.ofGroup(row.id),
        flows: flowsOf(row, streams.get(row.stream) as StreamRow, plans),
      },
    ]),
  );
  const connectors = new Map<string, PipelineRow>();
  for (const pipeline of await manager.find(PipelineRow, { order: { partition: 'ASC' } })) {
    if (pipeline.groupId === null) connectors.set(pipeline.id, pipeline);
    else groups.get(pipeline.groupId)?.pipelines.push(pipeline);
  }
  const sourceRows = connectors.size === 0 ? [] : await manager.find(SourceRow);
  const sources = new Map(sourceRows.map((source) => [source.name, source]));
  const { publicIds, rowIds } = plans.members;
  const shutOut = findShutOut({ ...plans, streams, groups }, previous);
  return { ...plans, revision, streams, groups, sources, connectors, publicIds, rowIds, shutOut };
}

export function pipelinesOf({ groups }: Snapshot): [PipelineRow, Group][] {
  return [...groups.values()].flatMap((group) =>
    group.pipelines.map((pipeline): [PipelineRow, Group] => [pipeline, group]),
  );
}
