import { dependsOnLeadingSteps } from '#containment';
import { findExpr, fingerprint, stagesOf, type Expr, type Filter, type LogicalPlan } from '#plan';
import type { Operator, RowSelection } from './operator.js';
import type { Problems } from './problems.js';

/** On fewer rows than this, doing the work again is quicker than looking up a shared result. */
export const SHARED_ROWS_MIN = 64;

/** Whether an expression has the same value for a row in every query, and needs no plugin or catalogue. */
export function isShareable(expr: Expr): boolean {
  const isForeign = (part: Expr): part is Expr => part.kind === 'plugin' || part.kind === 'catalog';
  return !findExpr(expr, isForeign) && !dependsOnLeadingSteps(expr);
}

/** A key that is equal for stages that keep the same rows. Undefined if the rows depend on more than the batch. */
export function keyOfRows(stage: LogicalPlan): string | undefined {
  const isPure = stagesOf(stage).every(
    (own) => own.kind === 'scan' || own.kind === 'descend' || (own.kind === 'filter' && isShareable(own.predicate)),
  );
  return isPure ? fingerprint(stage) : undefined;
}

/**
 * Lets the queries that have this filter run it once for each batch, unless it has a problem to report. It must be a
 * query's only filter, since the query index may have left out the rows that a later one would drop.
 */
export function shareFilter(filter: Operator<RowSelection>, stage: Filter, problems: Problems): Operator<RowSelection> {
  let key: string | undefined;
  return {
    push(input) {
      if (input.rows.length < SHARED_ROWS_MIN || (key ??= keyOfRows(stage) ?? '') === '') return filter.push(input);
      const known = input.batch.derived<{ output?: RowSelection }>(key, () => ({}));
      if (known.output) return known.output;
      const { revision } = problems;
      const output = filter.push(input);
      if (problems.revision === revision) known.output = output;
      return output;
    },
  };
}
