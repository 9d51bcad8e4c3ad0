import { panesFor, remainderAfter } from '#containment';
import { runningOnTheWay } from './proposals.js';
import type { Option, Search } from './rule.js';

/** Aggregates count windows on the way, in panes that later queries can share. */
export function sendPanes(task: Search): Option[] {
  const { demand, earlyTaps } = task;
  const panes = demand.strategy === 'cost-based' && earlyTaps.length > 0 && panesFor(demand.query);
  return panes ? runningOnTheWay('panes', panes, task, remainderAfter(panes, demand.query)) : [];
}
