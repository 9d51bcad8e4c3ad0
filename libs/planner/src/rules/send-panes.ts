import { panesFor, remainderAfter } from '#containment';
import { runningOnTheWay } from './proposals.js';
import type { Candidate, RuleInput } from './rule.js';

/** Aggregates count windows on the way, in panes that later queries can share. */
export function sendPanes(request: RuleInput): Candidate[] {
  const { demand, earlyTaps } = request;
  const panes = demand.strategy === 'cost-based' && earlyTaps.length > 0 && panesFor(demand.query);
  return panes ? runningOnTheWay('panes', panes, request, remainderAfter(panes, demand.query)) : [];
}
