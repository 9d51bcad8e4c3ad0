import { allStagesOf, expressionsOf, type Query } from './logical-plan.js';
import { gathering } from './parts.js';
import type { PluginUse } from './plugin.js';

const byQuery = new WeakMap<Query, readonly PluginUse[]>();

export const usesIn = gathering((expr) => (expr.kind === 'plugin' ? expr.use : undefined));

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
