import { allOf, conjunctsOf, isPure, usesIn, type Expr, type LogicalPlan } from '#plan';

/**
 * Gives each test that calls a plugin a filter of its own, so that it gets only the items that passed the tests before
 * it. Tests with pure plugins move after those without any; the others stay where the query has them.
 */
export function delayPlugins(stage: LogicalPlan): LogicalPlan {
  if (stage.kind !== 'filter' || usesIn(stage.predicate).length === 0) return stage;
  const filters: Expr[][] = [[]];
  let [cheap] = filters;
  for (const test of conjunctsOf(stage.predicate)) {
    if (usesIn(test).length === 0) cheap.push(test);
    else filters.push([test]);
    if (!isPure(test)) filters.push((cheap = []));
  }
  return filters
    .filter((tests) => tests.length > 0)
    .reduce<LogicalPlan>((input, tests) => ({ kind: 'filter', input, predicate: allOf(tests) }), stage.input);
}
