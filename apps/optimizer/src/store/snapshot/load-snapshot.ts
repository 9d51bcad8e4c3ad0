import { isDeepStrictEqual } from 'node:util';
import type { EntityManager } from 'typeorm';
import type { Flow } from '#planner';
import { GroupRow, PipelineRow, SourceRow, StreamRow } from '../entities.js';
import type { CachedTables } from './cached-tables.js';
import { keyOfFlow, textOfKey } from './groups.js';
import type { PipelineGroup, Snapshot } from './snapshot.js';

/** Finds the subscriptions that are shut out. The access module supplies it, since the store knows no such rules. */
export type FindShutOut = (
  tables: CachedTables & Pick<Snapshot, 'streams' | 'groups'>,
  previous?: Snapshot,
) => Snapshot['shutOut'];

function flowsOf(group: GroupRow, stream: StreamRow, { routings }: CachedTables): Flow[] {
  const key = textOfKey(group);
  return [...(routings.get(stream.name)?.flows.values() ?? [])].filter(
    (flow) => textOfKey(keyOfFlow(stream, flow)) === key,
  );
}

/** Loads the small tables, and joins them with the cached ones. `previous` only saves work. */
export async function loadSnapshot(
  manager: EntityManager,
  tables: CachedTables,
  findShutOut: FindShutOut,
  previous?: Snapshot,
): Promise<Snapshot> {
  const loaded = new Map((await manager.find(StreamRow)).map((stream) => [stream.name, stream]));
  const streams = previous && isDeepStrictEqual(previous.streams, loaded) ? previous.streams : loaded;
  const groups = new Map<string, PipelineGroup & { pipelines: PipelineRow[] }>();
  for (const row of await manager.find(GroupRow)) {
    const stream = streams.get(row.stream) as StreamRow;
    const members = tables.members.ofGroup(row.id);
    groups.set(row.id, { ...row, stream, pipelines: [], members, flows: flowsOf(row, stream, tables) });
  }
  const connectors = new Map<string, PipelineRow>();
  for (const pipeline of await manager.find(PipelineRow, { order: { partition: 'ASC' } })) {
    if (pipeline.groupId === null) connectors.set(pipeline.id, pipeline);
    else groups.get(pipeline.groupId)?.pipelines.push(pipeline);
  }
  const sourceRows = connectors.size === 0 ? [] : await manager.find(SourceRow);
  const sources = new Map(sourceRows.map((source) => [source.name, source]));
  const { publicIds, rowIds } = tables.members;
  const shutOut = findShutOut({ ...tables, streams, groups }, previous);
  return { ...tables, streams, groups, sources, connectors, publicIds, rowIds, shutOut };
}
