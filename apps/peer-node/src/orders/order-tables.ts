import { isDeepStrictEqual } from 'node:util';
import type {
  ConnectorOrder,
  GroupOrder,
  ListedDelivery,
  OrderChange,
  OrderPage,
  OrderRows,
  OrderTable,
} from '#control';
import type { Assignment, Routes } from '#runtime';

export interface OrderedPipeline extends Assignment, Omit<GroupOrder, 'assignments'> {
  readonly members: readonly string[];
  readonly routes: Routes;
  readonly halts: Readonly<Record<string, string>>;
  readonly horizon: number;
}

export interface OrderedConnector extends ConnectorOrder {
  readonly id: string;
  readonly revision: number;
  readonly deliveries: ReadonlyMap<string, ListedDelivery>;
}

export interface OrderedWork {
  readonly pipelines: readonly OrderedPipeline[];
  readonly connectors: readonly OrderedConnector[];
}

/** A peer's copy of the tables that the optimizer keeps for it. */
export class OrderTables {
  /** Says how many of the optimizer's changes have been applied. */
  cursor: string | undefined;
  /** The rows, by table, parent and id. */
  readonly #tables = new Map<OrderTable, Map<string, Map<string, unknown>>>();
  /** The pipelines by group, and the connectors by id. Both are caches, and a changed row drops its parent's entry. */
  readonly #pipelines = new Map<string, readonly OrderedPipeline[]>();
  readonly #connectors = new Map<string, OrderedConnector>();
  /** Each group's routes as they were last ordered. */
  readonly #routes = new Map<string, Routes>();
  #revision: number | undefined;

  /** Returns what is ordered, unless that is unchanged or more pages follow. What is unchanged keeps its identity. */
  apply({ cursor, isFirst, changes, state }: OrderPage): OrderedWork | undefined {
    this.cursor = cursor;
    if (isFirst) {
      for (const known of [this.#tables, this.#pipelines, this.#connectors]) known.clear();
      this.#revision = undefined;
    }
    for (const change of changes) this.#change(change);
    if (!state || state.revision === this.#revision) return undefined;
    this.#revision = state.revision;
    for (const group of this.#routes.keys()) if (!this.#tables.get('groups')?.has(group)) this.#routes.delete(group);
    return {
      pipelines: this.#parentsIn('groups').flatMap((id) => this.#pipelinesOf(id, state.horizon)),
      connectors: this.#parentsIn('connectors').map((id) => this.#connectorOf(id, state.revision)),
    };
  }

  #change({ table, parent, id, row }: OrderChange): void {
    const parents = this.#tables.get(table) ?? new Map<string, Map<string, unknown>>();
    const rows = parents.get(parent) ?? new Map<string, unknown>();
    if (row) rows.set(id, row);
    else rows.delete(id);
    if (rows.size > 0) parents.set(parent, rows);
    else parents.delete(parent);
    this.#tables.set(table, parents);
    this.#pipelines.delete(parent);
    this.#connectors.delete(parent);
  }

  #parentsIn(table: OrderTable): string[] {
    return [...(this.#tables.get(table)?.keys() ?? [])];
  }

  #rows<Table extends OrderTable>(table: Table, parent: string): ReadonlyMap<string, OrderRows[Table]> {
    return (this.#tables.get(table)?.get(parent) ?? new Map()) as ReadonlyMap<string, OrderRows[Table]>;
  }

  /** A merger gets every new horizon, since it may be blocked on results of a subscription that it never heard of. */
  #pipelinesOf(group: string, horizon: number): readonly OrderedPipeline[] {
    const pipelines = (this.#pipelines.get(group) ?? this.#buildPipelines(group, horizon)).map((pipeline) =>
      pipeline.partition === null && pipeline.horizon !== horizon ? { ...pipeline, horizon } : pipeline,
    );
    this.#pipelines.set(group, pipelines);
    return pipelines;
  }

  #buildPipelines(group: string, horizon: number): OrderedPipeline[] {
    const { assignments, datasets, ...common } = this.#rows('groups', group).get(group) as GroupOrder;
    const rows = this.#rows('members', group);
    const wirings: Record<string, Routes['wirings'][string]> = {};
    const halts: Record<string, string> = {};
    for (const [id, { wiring, halt }] of rows) {
      if (wiring) wirings[id] = wiring;
      if (halt !== undefined) halts[id] = halt;
    }
    const latest = { wirings, segments: Object.fromEntries(this.#rows('flows', group)) };
    // Equal routes keep their identity, since new ones make a pipeline place all its members again.
    const former = this.#routes.get(group);
    const routes = former && isDeepStrictEqual(former, latest) ? former : latest;
    this.#routes.set(group, routes);
    const members = [...rows.keys()];
    return assignments.map((assignment) => ({
      ...assignment,
      ...common,
      members,
      routes,
      halts,
      horizon,
      datasets: assignment.partition === null ? [] : datasets,
    }));
  }

  #connectorOf(id: string, revision: number): OrderedConnector {
    const connector = this.#connectors.get(id) ?? {
      ...(this.#rows('connectors', id).get(id) as ConnectorOrder),
      id,
      revision,
      deliveries: new Map(this.#rows('deliveries', id)),
    };
    this.#connectors.set(id, connector);
    return connector;
  }
}
