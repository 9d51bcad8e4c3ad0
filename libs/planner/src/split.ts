import {
  isSameValue,
  printExpr,
  QueryError,
  scanOf,
  stagesOf,
  type Expr,
  type LogicalPlan,
  type Query,
  type Window,
} from '#plan';

function keepsState(stage: LogicalPlan): boolean {
  if (stage.kind !== 'apply') return stage.kind === 'hop';
  return stage.use.signature.kind === 'operator' && !stage.use.signature.pure;
}

function yieldsItems(stage: LogicalPlan): boolean {
  if (stage.kind === 'descend') return stage.steps.every((step) => step.leading);
  return stage.kind === 'scan' || stage.kind === 'filter';
}

/**
 * Gives the query as each partition of a stream runs it. Filters work on any partition. A window needs all of its items
 * in one partition, so it must be keyed by the stream's key. Anything else is refused.
 */
export function splitOverPartitions(query: Query, key: Expr | undefined): Query {
  const { stream, at } = scanOf(query.plan);
  const stages = stagesOf(query.plan);
  const refuse = (reason: string): never => {
    throw new QueryError(`The stream "${stream}" has several partitions, so ${reason}.`, at);
  };
  if (stages.some(keepsState)) refuse("an operator with state can't read it");
  const [window, ...later] = stages.filter((stage) => stage.kind === 'window') as [Window?, ...Window[]];
  if (!window) return query;
  const isOnItems = later.length === 0 && stagesOf(window.input).every(yieldsItems);
  if (!key || !isOnItems || !window.keys.some((candidate) => isSameValue(candidate, key))) {
    const rule = key
      ? `must hold whole items and have the stream's key, as in |count 10 by ${printExpr(key)}|, or in SQL in its GROUP BY`
      : 'needs a stream that is partitioned by a key';
    return refuse(`a window or an aggregate over it ${rule}`);
  }
  // Whether a leading step stands for the item shows only in the data.
  const guard = (plan: LogicalPlan): LogicalPlan => {
    if (plan.kind === 'scan') return plan;
    return { ...plan, input: guard(plan.input), ...(plan.kind === 'descend' && { itemsOnly: true }) };
  };
  return { ...query, plan: { ...query.plan, input: guard(query.plan.input) } };
}
