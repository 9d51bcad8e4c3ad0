import { IsNull, Not, type EntityManager } from 'typeorm';
import { CostModel, Topology, type Flow, type RouteEnd, type Routing } from '#planner';
import {
  DatasetRow,
  DeliveryRow,
  FlowRow,
  LinkRow,
  PeerRow,
  PluginVersionRow,
  StatisticsRow,
  SubscriptionRow,
  TokenRow,
} from '../entities.js';
import type { StoredPlugin } from '../entities.js';
import { DeliveryIndex } from './delivery-index.js';
import { loadMembers, type MemberIndex } from './member-index.js';
import { sortPlugins } from './plugin-list.js';

/** The tables that are too large to load after each change. They are loaded once, and each change updates them. */
export interface CachedTables {
  readonly topology: Topology;
  readonly members: MemberIndex;
  readonly deliveries: DeliveryIndex;
  /** The highest serial that a subscription ever had. Any up to it that is not among the members has been removed. */
  readonly horizon: number;
  /** The flows and routes of each stream, by its name. */
  readonly routings: ReadonlyMap<string, Routing>;
  readonly statistics: ReadonlyMap<string, { readonly costs: CostModel; readonly isFixed: boolean }>;
  readonly plugins: readonly StoredPlugin[];
  /** The versions of each dataset come oldest first. */
  readonly datasets: readonly DatasetRow[];
  readonly tokens: readonly TokenRow[];
  /** The token of each halted member's halt. Halts are not stored, so loading the tables anew lifts them. */
  readonly halts: ReadonlyMap<string, string>;
}

type MutableRouting = { flows: Map<string, Flow>; routeEnds: Map<string, RouteEnd> };

export async function loadHorizon(manager: EntityManager): Promise<number> {
  const [{ horizon }] = await manager.query<{ horizon: string }[]>(
    'SELECT last_value - (NOT is_called)::int AS horizon FROM subscription_serial_seq',
  );
  return Number(horizon);
}

/** Uses up a serial, so that pipelines can tell each later list of members from all earlier ones. */
export function advanceHorizon(manager: EntityManager): Promise<unknown> {
  return manager.query("SELECT nextval('subscription_serial_seq')");
}

export async function loadCachedTables(manager: EntityManager): Promise<CachedTables> {
  // The horizon is read first, since another optimizer may be adding subscriptions.
  const horizon = await loadHorizon(manager);
  const routings = new Map<string, MutableRouting>();
  const routingFor = (stream: string): MutableRouting => {
    const routing = routings.get(stream) ?? { flows: new Map(), routeEnds: new Map() };
    routings.set(stream, routing);
    return routing;
  };
  for (const { id, stream, definition } of await manager.find(FlowRow)) routingFor(stream).flows.set(id, definition);
  const subscriptions = await manager.find(SubscriptionRow, { select: { id: true, stream: true, routeEnd: true } });
  for (const { id, stream, routeEnd } of subscriptions) routingFor(stream).routeEnds.set(id, routeEnd);
  const capacities = new Map((await manager.find(PeerRow)).map(({ id, capacity }) => [id, capacity]));
  const statistics = (await manager.find(StatisticsRow)).map(
    ({ stream, definition, isFixed }) => [stream, { costs: new CostModel(definition), isFixed }] as const,
  );
  const published = await manager.find(PluginVersionRow, {
    select: { definition: true },
    where: { package: Not(IsNull()) },
  });
  const plugins = sortPlugins(published.map(({ definition }) => definition));
  return {
    topology: new Topology(await manager.find(LinkRow), capacities),
    members: await loadMembers(manager),
    deliveries: new DeliveryIndex().withRows(await manager.find(DeliveryRow)),
    horizon,
    routings,
    statistics: new Map(statistics),
    plugins,
    datasets: await manager.find(DatasetRow, { order: { version: 'ASC' } }),
    tokens: await manager.find(TokenRow),
    halts: new Map(),
  };
}
