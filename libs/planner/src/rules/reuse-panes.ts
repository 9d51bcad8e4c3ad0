import { remainderAfter } from '#containment';
import { rowTaps, type FlowSpec } from '../routing/feeds.js';
import { samePositions } from '../routing/routing.js';
import { describeTap, describeWay, feedsFrom, HANDICAP } from './proposals.js';
import type { Candidate, RuleInput } from './rule.js';

/** Merges count windows from panes that flow already. They are in phase only if they start at the same item. */
export function reusePanes(request: RuleInput): Candidate[] {
  const { demand, routing, context, earlyTaps } = request;
  if (demand.strategy !== 'cost-based' || earlyTaps.length === 0) return [];
  return [...routing.flows.values()].flatMap(({ id, head, carries, segments }) => {
    const isInPhase = head && carries === 'panes' && samePositions(segments[0].starts, demand.starts);
    const remainder = isInPhase && remainderAfter(head.query, demand.query);
    if (!remainder) return [];
    const want: FlowSpec = { carries, root: id, rate: context.costs.yieldOf(head.query, head.need), isShared: true };
    const taps = rowTaps(id, routing).filter(
      ({ flow }) => flow && samePositions(flow.segments[0].starts, demand.starts),
    );
    return feedsFrom(taps, want, request).map((feed) => {
      const description = describeTap(feed)[1] + describeWay('them', feed.way);
      return { kind: 'panes reuse', description, cost: HANDICAP.panes * feed.cost, want, feed, remainder };
    });
  });
}
