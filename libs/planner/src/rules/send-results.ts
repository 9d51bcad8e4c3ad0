import { runningOnTheWay } from './proposals.js';
import type { Option, Search } from './rule.js';

/** Runs the whole query on the way, and sends its results on to the subscriber's peer. */
export function sendResults(task: Search): Option[] {
  return task.earlyTaps.length > 0 ? runningOnTheWay('results', task.demand.query, task) : [];
}
