import { IsNull, Not, type EntityManager } from 'typeorm';
import { CostModel, Topology, type Flow, type Routing, type RouteEnd } from '#planner';
import { sortPlugins, type StoredPlugin } from '../plugins/plugin-list.js';
import { loadDeliveries, type Deliveries } from './deliveries.js';
import {
  DatasetRow,
  FlowRow,
  LinkRow,
  PeerRow,
  PluginRow,
  StatisticsRow,
  SubscriptionRow,
  TokenRow,
} from './entities.js';
import { loadMembers, type Members } from './members.js';

/** What is too large to load after each change. It is loaded once, and each change says what it has made of it. */
export interface Plans {
  readonly topology: Topology;
  readonly members: Members;
  readonly deliveries: Deliveries;
  /** The highest serial that a subscription ever had. Each one up to it is among the members, unless it was removed. */
  readonly horizon: number;
  /** By stream. */
  readonly routings: ReadonlyMap<string, Routing>;
  readonly statistics: ReadonlyMap<string, { readonly costs: CostModel; readonly isFixed: boolean }>;
  readonly plugins: readonly StoredPlugin[];
  /** Of each, its oldest version comes first. */
  readonly datasets: readonly DatasetRow[];
  readonly tokens: readonly TokenRow[];
  /** By subscription, the token of its halt. They are not stored, so loading lifts them. */
  readonly halts: ReadonlyMap<string, string>;
}

export async function loadHorizon(manager: EntityManager): Promise<number> {
  const [{ horizon }] = await manager.query<{ horizon: string }[]>(
    'SELECT last_value - (NOT is_called)::int AS horizon FROM subscription_serial_seq',
  );
  return Number(horizon);
}

export async function loadPlans(manager: EntityManager): Promise<Plans> {
  // First, since another optimizer may be adding subscriptions.
  const horizon = await loadHorizon(manager);
  const routings = new Map<string, { flows: Map<string, Flow>; sinks: Map<string, RouteEnd> }>();
  const routingOf = (stream: string): { flows: Map<string, Flow>; sinks: Map<string, RouteEnd> } => {
    const routing = routings.get(stream) ?? { flows: new Map<string, Flow>(), sinks: new Map<string, RouteEnd>() };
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
    members: await loadMembers(manager),
    deliveries: await loadDeliveries(manager),
    horizon,
    routings,
    statistics: new Map(statistics),
    plugins,
    datasets: await manager.find(DatasetRow, { order: { version: 'ASC' } }),
    tokens: await manager.find(TokenRow),
    halts: new Map(),
  };
}
