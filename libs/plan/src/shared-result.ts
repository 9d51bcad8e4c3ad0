import { BoundedCache } from '#common';
import type { Expr } from './expression.js';
import type { Query } from './logical-plan.js';

const RESULTS_MAX = 1000;
const CHARACTERS_MAX = 20_000;

const sharedResults = new BoundedCache<Expr>(RESULTS_MAX);

/**
 * Makes queries that differ only in their conditions share one object as their result expression. That is then held
 * once, and whatever is compiled or inferred for it serves them all. A very large one is left unshared.
 */
export function withSharedResult(query: Query): Query {
  const key = JSON.stringify(query.plan.result);
  if (key.length > CHARACTERS_MAX) return query;
  const result = sharedResults.get(key, () => query.plan.result);
  return { ...query, plan: { ...query.plan, result } };
}
