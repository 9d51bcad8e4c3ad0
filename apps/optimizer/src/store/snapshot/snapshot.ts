import { oncePerObject } from '#common';
import { CostModel, NO_ROUTING, summarize, type Flow, type Routing } from '#planner';
import type { GroupRow, PipelineRow, SourceRow, StreamRow } from '../entities.js';
import type { CachedTables } from './cached-tables.js';
import type { MemberIndex, MemberRow } from './member-index.js';

/** The items a second that are assumed for a stream without statistics. */
export const UNKNOWN_RATE = 1;
const UNKNOWN_COSTS = new CostModel(summarize([], UNKNOWN_RATE));

export interface PipelineGroup extends Omit<GroupRow, 'stream'> {
  readonly stream: StreamRow;
  readonly pipelines: readonly PipelineRow[];
  readonly members: readonly MemberRow[];
  /** The flows that the group writes. */
  readonly flows: readonly Flow[];
}

/** Why a subscription stands still although its owner has not paused it. */
export interface ShutOut {
  readonly reason: string;
  /** Whether its owner has lost a stream, and so may not even know how many items arrive. */
  readonly hasLostStream: boolean;
}

/** The metastore at one moment, without the queries. It is all that planning, placement and heartbeats need. */
export interface Snapshot extends CachedTables {
  readonly streams: ReadonlyMap<string, StreamRow>;
  readonly groups: ReadonlyMap<string, PipelineGroup>;
  readonly sources: ReadonlyMap<string, SourceRow>;
  /** The rows that say where the sources and deliveries run, by id. */
  readonly connectors: ReadonlyMap<string, PipelineRow>;
  /** These two maps cover all members, also in an owner's view. */
  readonly publicIds: MemberIndex['publicIds'];
  readonly rowIds: MemberIndex['rowIds'];
  /** The subscriptions that stand still because their owners have lost their access or are past a quota. */
  readonly shutOut: ReadonlyMap<string, ShutOut>;
}

/** A snapshot without the routing and statistics of a stream that is being removed. */
export function withoutStream(snapshot: Snapshot, name: string): Snapshot {
  const routings = new Map(snapshot.routings);
  const statistics = new Map(snapshot.statistics);
  for (const byStream of [routings, statistics]) byStream.delete(name);
  return { ...snapshot, routings, statistics };
}

/** Whether a query compiles to the same plan in both snapshots. */
export function hasSameTables(a: Snapshot, b: Snapshot): boolean {
  return a.streams === b.streams && a.datasets === b.datasets && a.plugins === b.plugins;
}

export function pipelinesOf({ groups }: Snapshot): [PipelineRow, PipelineGroup][] {
  return [...groups.values()].flatMap((group) =>
    group.pipelines.map((pipeline): [PipelineRow, PipelineGroup] => [pipeline, group]),
  );
}

export function routingOf({ routings }: Snapshot, stream: StreamRow): Routing {
  return routings.get(stream.name) ?? NO_ROUTING;
}

export function costsOf({ statistics }: Snapshot, stream: StreamRow): CostModel {
  return statistics.get(stream.name)?.costs ?? UNKNOWN_COSTS;
}

/** The present generation of each pipeline of a group, by the pipeline's id. */
export const generationsOf = oncePerObject(
  (snapshot: Snapshot) => new Map(pipelinesOf(snapshot).map(([{ id, generation }]) => [id, generation])),
);
