import { oncePerObject } from '#common';
import type { Expr } from './expression.js';
import { allStagesOf, expressionsOf, type LogicalPlan, type Query } from './logical-plan.js';
import { makeCollector } from './parts.js';
import type { PluginUse } from './plugin.js';

export const usesIn = makeCollector((expr) => (expr.kind === 'plugin' ? expr.use : undefined));

/** Whether all the plugins that an expression calls are pure, so that its calls may be moved, shared or left out. */
export function isPure(expr: Expr): boolean {
  return usesIn(expr).every(({ signature }) => signature.pure);
}

export function usesOfStage(stage: LogicalPlan): PluginUse[] {
  return [...expressionsOf(stage).flatMap(usesIn), ...(stage.kind === 'apply' ? [stage.use] : [])];
}

export const usesOf = oncePerObject(({ plan }: Query): readonly PluginUse[] => allStagesOf(plan).flatMap(usesOfStage));

/** Lists the hashes of the plugins that these queries pin, sorted. */
export function pluginsOf(queries: readonly Query[]): string[] {
  return [...new Set(queries.flatMap(usesOf).map(({ hash }) => hash))].sort();
}
