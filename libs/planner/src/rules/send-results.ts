import { runningOnTheWay } from './proposals.js';
import type { Candidate, RuleInput } from './rule.js';

/** Runs the whole query on the way, and sends its results on to the subscriber's peer. */
export function sendResults(request: RuleInput): Candidate[] {
  return request.earlyTaps.length > 0 ? runningOnTheWay('results', request.demand.query, request) : [];
}
