import { In, type EntityManager } from 'typeorm';
import { layoutOf, printPlan, type Query, type ResultLayout } from '#plan';
import type { RouteEnd } from '#planner';
import { SubscriptionRow } from '../../store/index.js';

/** What an answer shows of a subscription's compiled queries. */
export interface QuerySummary {
  readonly plan: readonly string[];
  readonly layout: ResultLayout;
}

/** Loading the queries would take most of a listing's time. They never change, so a summary lasts with its RouteEnd. */
const summaries = new WeakMap<RouteEnd, QuerySummary>();

export function summaryOf(routeEnd: RouteEnd, queries: readonly Query[]): QuerySummary {
  const summary = summaries.get(routeEnd) ?? { plan: printPlan(queries[0].plan), layout: layoutOf(...queries) };
  summaries.set(routeEnd, summary);
  return summary;
}

/** The summaries by subscription id. A subscription that has just been removed may have none. */
export async function loadSummaries(
  routeEnds: readonly RouteEnd[],
  manager: EntityManager,
): Promise<Map<string, QuerySummary | undefined>> {
  const missing = new Map(
    routeEnds.filter((routeEnd) => !summaries.has(routeEnd)).map((routeEnd) => [routeEnd.id, routeEnd]),
  );
  const select = { id: true, queries: true };
  const rows =
    missing.size > 0 ? await manager.find(SubscriptionRow, { select, where: { id: In([...missing.keys()]) } }) : [];
  for (const { id, queries } of rows) summaryOf(missing.get(id) as RouteEnd, queries);
  return new Map(routeEnds.map((routeEnd) => [routeEnd.id, summaries.get(routeEnd)]));
}
