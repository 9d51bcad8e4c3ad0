import { operandsOf, type Expr } from './expression.js';
import { allStagesOf, expressionsOf, type Query } from './logical-plan.js';
import type { PluginUse } from './plugin.js';

const byExpr = new WeakMap<Expr, readonly PluginUse[]>();
const byQuery = new WeakMap<Query, readonly PluginUse[]>();

export function usesIn(expr: Expr): readonly PluginUse[] {
  if (!byExpr.has(expr))
    byExpr.set(expr, [
      ...new Set([...operandsOf(expr).flatMap(usesIn), ...(expr.kind === 'plugin' ? [expr.use] : [])]),
    ]);
  return byExpr.get(expr) as readonly PluginUse[];
}

export function usesOf(query: Query): readonly PluginUse[] {
  if (!byQuery.has(query)) {
    const uses = allStagesOf(query.plan).flatMap((stage) => [
      ...expressionsOf(stage).flatMap(usesIn),
      ...(stage.kind === 'apply' ? [stage.use] : []),
    ]);
    byQuery.set(query, uses);
  }
  return byQuery.get(query) as readonly PluginUse[];
}

/** The hashes of the plugins that these queries pin, sorted. */
export function pluginsOf(queries: readonly Query[]): string[] {
  return [...new Set(queries.flatMap(usesOf).map(({ hash }) => hash))].sort();
}
