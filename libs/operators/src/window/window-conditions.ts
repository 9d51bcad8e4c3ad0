import { findExpr, windowFields, type Expr, type LogicalPlan } from '#plan';
import type { Route } from '../core/route.js';
import { TimeWindow } from './time-window.js';

function isRevision(expr: Expr): expr is Expr {
  return expr.kind === 'path' && expr.input.kind === 'item' && expr.steps[0].name === windowFields.revision;
}

/** The conditions on a time window's rows, if the stage is that window or a filter that follows it. */
function conditionsUpTo(stage: LogicalPlan): Expr[] | undefined {
  if (stage.kind === 'filter') return conditionsUpTo(stage.input)?.concat(stage.predicate);
  return stage.kind === 'window' && stage.window.over === 'time' ? [] : undefined;
}

/**
 * If the routes to a stage end with a time window and its conditions (SQL's HAVING, or the `where` of a loop over
 * windows), adds the step in which the window learns which of its rows have passed.
 */
export function afterWindowConditions(stage: LogicalPlan, routes: Route[]): Route[] {
  const conditions = conditionsUpTo(stage);
  if (!conditions) return routes;
  const window = routes[0].map(([operator]) => operator).findLast((operator) => operator instanceof TimeWindow);
  // A condition on the revision is the user's own choice among the corrected rows.
  const readsRevision = conditions.some((condition) => findExpr(condition, isRevision));
  const step = (window as TimeWindow).afterConditions(!readsRevision);
  return routes.map((route) => [...route, [step, 0]]);
}
