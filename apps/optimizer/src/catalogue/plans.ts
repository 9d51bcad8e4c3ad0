import { IsNull, Not, type EntityManager } from 'typeorm';
import { CostModel, Topology, type Flow, type Routing, type Sink } from '#planner';
import { sortPlugins, type StoredPlugin } from '../plugins/plugin-list.js';
import { DatasetRow, FlowRow, LinkRow, PeerRow, PluginRow, StatisticsRow, SubscriptionRow } from './entities.js';

/** What the planner works on. It is large, so it is loaded once and then kept up to date. */
export interface Plans {
  readonly topology: Topology;
  /** By stream. */
  readonly routings: ReadonlyMap<string, Routing>;
  readonly statistics: ReadonlyMap<string, { readonly costs: CostModel; readonly isFixed: boolean }>;
  readonly plugins: readonly StoredPlugin[];
  /** Of each, its oldest version comes first. */
  readonly datasets: readonly DatasetRow[];
  /** By subscription, the token of its halt. They are not stored, so loading lifts them. */
  readonly halts: ReadonlyMap<string, string>;
}

export async function loadPlans(manager: EntityManager): Promise<Plans> {
  const routings = new Map<string, { flows: Map<string, Flow>; sinks: Map<string, Sink> }>();
  const routingOf = (stream: string): { flows: Map<string, Flow>; sinks: Map<string, Sink> } => {
    const routing = routings.get(stream) ?? { flows: new Map<string, Flow>(), sinks: new Map<string, Sink>() };
    routings.set(stream, routing);
    return routing;
  };
  for (const { id, stream, definition } of await manager.find(FlowRow)) routingOf(stream).flows.set(id, definition);
  for (const { id, stream, sink } of await manager.find(SubscriptionRow, {
    select: { id: true, stream: true, sink: true },
  }))
    routingOf(stream).sinks.set(id, sink);
  const capacities = new Map((await manager.find(PeerRow)).map(({ id, capacity }) => [id, capacity]));
  const statistics = (await manager.find(StatisticsRow)).map(
    ({ stream, definition, isFixed }) => [stream, { costs: new CostModel(definition), isFixed }] as const,
  );
  const published = await manager.find(PluginRow, { select: { definition: true }, where: { package: Not(IsNull()) } });
  const plugins = sortPlugins(published.map(({ definition }) => definition));
  return {
    topology: new Topology(await manager.find(LinkRow), capacities),
    routings,
    statistics: new Map(statistics),
    plugins,
    datasets: await manager.find(DatasetRow, { order: { version: 'ASC' } }),
    halts: new Map(),
  };
}
