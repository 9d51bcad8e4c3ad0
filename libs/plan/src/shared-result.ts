import type { Expr } from './expression.js';
import type { Query } from './logical-plan.js';

/** The table only saves work, so past these it starts afresh, or leaves a result out. */
const KNOWN = { resultsMax: 1000, charactersMax: 20_000 };

const knownResults = new Map<string, Expr>();

/**
 * Queries that differ only in their conditions get the same object as their result. It is then held once, and whatever
 * is compiled or inferred for it serves them all.
 */
export function withSharedResult(query: Query): Query {
  const key = JSON.stringify(query.plan.result);
  if (key.length > KNOWN.charactersMax) return query;
  const result = knownResults.get(key);
  if (result) return { ...query, plan: { ...query.plan, result } };
  if (knownResults.size >= KNOWN.resultsMax) knownResults.clear();
  knownResults.set(key, query.plan.result);
  return query;
}
