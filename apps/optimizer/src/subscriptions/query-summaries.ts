import { In, type EntityManager } from 'typeorm';
import { layoutOf, printPlan, type Query, type ResultLayout } from '#plan';
import type { RouteEnd } from '#planner';
import { SubscriptionRow } from '../store/entities.js';

/** What an answer shows of a subscription's compiled queries. */
export interface QuerySummary {
  readonly plan: readonly string[];
  readonly layout: ResultLayout;
}

/** Reading the queries takes most of a listing's time. They never change, and the entry goes with the subscription's sink. */
const known = new WeakMap<RouteEnd, QuerySummary>();

export function summaryOf(sink: RouteEnd, queries: readonly Query[]): QuerySummary {
  const summary = known.get(sink) ?? { plan: printPlan(queries[0].plan), layout: layoutOf(...queries) };
  known.set(sink, summary);
  return summary;
}

/** By the subscriptions' ids. One that has just been removed may be missing. */
export async function loadSummaries(
  sinks: readonly RouteEnd[],
  manager: EntityManager,
): Promise<Map<string, QuerySummary | undefined>> {
  const missing = new Map(sinks.filter((sink) => !known.has(sink)).map((sink) => [sink.id, sink]));
  const select = { id: true, queries: true };
  const rows =
    missing.size > 0 ? await manager.find(SubscriptionRow, { select, where: { id: In([...missing.keys()]) } }) : [];
  for (const { id, queries } of rows) summaryOf(missing.get(id) as RouteEnd, queries);
  return new Map(sinks.map((sink) => [sink.id, known.get(sink)]));
}
