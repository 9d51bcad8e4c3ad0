import { fingerprint, printExpr, QueryError, scanOf, stagesOf, type Expr, type LogicalPlan, type Query } from '#plan';

/**
 * The query as each partition of a stream runs it. Filters work on any partition. A window needs all of its items
 * in one, so it must be keyed by the stream's key; anything else is refused.
 */
export function splitOverPartitions(query: Query, key: Expr | undefined): Query {
  const window = stagesOf(query.plan).find((stage) => stage.kind === 'window');
  if (!window) return query;
  const { stream, at } = scanOf(query.plan);
  const isOnItems = stagesOf(window).every(
    (stage) => stage.kind !== 'descend' || stage.steps.every((step) => step.leading),
  );
  const withoutData = (expr: Expr): Expr => (expr.kind === 'call' && expr.name === 'data' ? expr.operands[0] : expr);
  if (
    !key ||
    !isOnItems ||
    !window.keys.some((candidate) => fingerprint(withoutData(candidate)) === fingerprint(withoutData(key)))
  ) {
    const rule = key
      ? `must hold whole items and have the stream's key, as in |count 10 by ${printExpr(key)}|`
      : 'needs a stream that is partitioned by a key';
    throw new QueryError(
      `The stream "${stream}" has several partitions, so a window or an aggregate over it ${rule}.`,
      at,
    );
  }
  // Whether a leading step stands for the item shows only in the data.
  const guard = (plan: LogicalPlan): LogicalPlan => {
    if (plan.kind === 'scan') return plan;
    return { ...plan, input: guard(plan.input), ...(plan.kind === 'descend' && { itemsOnly: true }) };
  };
  return { ...query, plan: { ...query.plan, input: guard(query.plan.input) } };
}
