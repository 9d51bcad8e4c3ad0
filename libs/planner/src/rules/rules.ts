import { itemTaps } from '../routing/feeds.js';
import { reusePanes } from './reuse-panes.js';
import type { Candidate, RoutingRule, RuleInput } from './rule.js';
import { sendItems } from './send-items.js';
import { sendPanes } from './send-panes.js';
import { sendResults } from './send-results.js';

/** Of two candidates that cost the same, the earlier rule's wins, so the rules that leave more to share come first. */
const RULES: readonly RoutingRule[] = [sendItems, reusePanes, sendPanes, sendResults];

/** Lists the ways to route one subscription, the cheapest first. */
export function listCandidates(given: Omit<RuleInput, 'taps' | 'earlyTaps'>): Candidate[] {
  const { demand, need, routing, context, spare } = given;
  const isRemote = demand.peer !== context.streamPeer;
  const taps =
    isRemote && demand.strategy === 'cost-based'
      ? itemTaps(need, routing, context, spare)
      : [{ peer: context.streamPeer, widenings: [], cost: 0 }];
  const mayRunEarly = demand.strategy !== 'conventional' && !demand.isPinned;
  const request = { ...given, taps, earlyTaps: mayRunEarly ? taps.filter(({ peer }) => peer !== demand.peer) : [] };
  return RULES.flatMap((rule) => rule(request)).sort((a, b) => a.cost - b.cost);
}
