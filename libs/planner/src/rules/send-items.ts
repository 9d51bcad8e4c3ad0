import { WHOLE_STREAM } from '#plan';
import type { FlowSpec } from '../routing/feeds.js';
import { describeTap, describeWay, feedsFrom, testingCost } from './proposals.js';
import type { Candidate, RuleInput } from './rule.js';

/** Brings the items to the subscriber's peer, by flows that are new, reused or widened, and runs the query there. */
export function sendItems(request: RuleInput): Candidate[] {
  const { demand, need, context, taps, earlyTaps } = request;
  if (demand.strategy === 'shortest-path' && earlyTaps.length > 0) return [];
  const sieve = demand.strategy === 'conventional' && demand.peer !== context.streamPeer ? WHOLE_STREAM : need;
  const isShared = demand.strategy === 'cost-based';
  const want: FlowSpec = { carries: 'items', sieve, rate: context.costs.rateOf(sieve), isShared };
  return feedsFrom(taps, want, request).map((feed) => {
    const [kind, text] = describeTap(feed);
    const description = text + describeWay(sieve === WHOLE_STREAM ? 'all of it' : 'the items needed', feed.way);
    return { kind: `items ${kind}`, description, cost: feed.cost + testingCost(feed, request), want, feed };
  });
}
