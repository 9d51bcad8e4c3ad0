import { dependsOnLeadingSteps } from '#containment';
import { findExpr, fingerprint, stagesOf, type Expr, type Filter, type LogicalPlan } from '#plan';
import type { Operator, RowSelection } from './operator.js';
import type { Problems } from './problems.js';

/** Work on fewer rows is done again sooner than it is found. */
export const SHARED_ROWS_MIN = 64;

/** Its value for a row is the same in every query, and needs nothing to be made ready. */
export function isShareable(expr: Expr): boolean {
  const isForeign = (part: Expr): part is Expr => part.kind === 'plugin' || part.kind === 'catalog';
  return !findExpr(expr, isForeign) && !dependsOnLeadingSteps(expr);
}

/** Equal for stages that keep the same rows of any batch; undefined if that depends on more than the batch. */
export function keyOfRows(stage: LogicalPlan): string | undefined {
  const isPure = stagesOf(stage).every(
    (own) => own.kind === 'scan' || own.kind === 'descend' || (own.kind === 'filter' && isShareable(own.predicate)),
  );
  return isPure ? fingerprint(stage) : undefined;
}

/**
 * Lets the queries that have this filter run it once for each batch, unless it has something to report. It must be their
 * only one, since the rows that a later filter would drop may have been left out.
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
