import { WHOLE_STREAM } from '#plan';
import type { Want } from '../routing/feeds.js';
import { describeTap, describeWay, feedsFrom, testingCost } from './proposals.js';
import type { Option, Search } from './rule.js';

/** Brings the items to the subscriber's peer, by flows that are new, reused or widened, and runs the query there. */
export function sendItems(task: Search): Option[] {
  const { demand, need, context, taps, earlyTaps } = task;
  if (demand.strategy === 'shortest-path' && earlyTaps.length > 0) return [];
  const sieve = demand.strategy === 'conventional' && demand.peer !== context.source ? WHOLE_STREAM : need;
  const isShared = demand.strategy === 'cost-based';
  const want: Want = { carries: 'items', sieve, rate: context.costs.rateOf(sieve), isShared };
  return feedsFrom(taps, want, task).map((feed) => {
    const [kind, text] = describeTap(feed);
    const description = text + describeWay(sieve === WHOLE_STREAM ? 'all of it' : 'the items needed', feed.way);
    return { kind: `items ${kind}`, description, cost: feed.cost + testingCost(feed, task), want, feed };
  });
}
