import type { PayloadKind, Query } from '#plan';
import { BYTES_PER_SECOND_OF_A_CORE } from '../costs/cost-model.js';
import { feedsTo, type TapRoute, type Tap, type FlowSpec } from '../routing/feeds.js';
import { rateOf } from '../routing/loads.js';
import type { Candidate, RuleInput } from './rule.js';

/** Items can serve any later query, panes a few, and results none. So those must be this many times cheaper to win. */
export const HANDICAP: Record<PayloadKind, number> = { items: 1, panes: 2, results: 8 };

export function describeWay(payload: string, way: readonly string[]): string {
  return way.length > 1 ? `, and send ${payload} ${way.join(' -> ')}` : '';
}

export function describeTap({ flow, peer, widenings }: Tap): [kind: string, text: string] {
  if (!flow) return ['source', `read the stream at ${peer}`];
  if (widenings.length === 0) return ['reuse', `reuse the ${flow.carries} that flow to ${peer}`];
  const hops = widenings.map((widened) => `${widened.peer} -> ${widened.to}`).join(', ');
  return ['widen', `widen the flow ${hops}${widenings.includes(flow) ? '' : ` and read it at ${peer}`}`];
}

export function feedsFrom(taps: readonly Tap[], { rate }: FlowSpec, { demand, context, spare }: RuleInput): TapRoute[] {
  return feedsTo(demand.peer, taps, rate, context, spare);
}

/** Estimates the cost of picking the needed items from those of a tap. */
export function testingCost({ flow }: Tap, { need, routing, context: { costs } }: RuleInput): number {
  return BYTES_PER_SECOND_OF_A_CORE * costs.testing(need, rateOf(flow, routing.flows, costs));
}

/** Proposes to run `query` at each early tap, and to send what it yields. The last peer runs `remainder` on that. */
export function runningOnTheWay(
  carries: 'panes' | 'results',
  query: Query,
  request: RuleInput,
  remainder?: Query,
): Candidate[] {
  const { demand, need, context, earlyTaps } = request;
  const rate = context.costs.yieldOf(query, need, demand.trial);
  const want: FlowSpec = { carries, rate, isShared: carries === 'panes' };
  const handicap = demand.strategy === 'cost-based' && demand.prefer !== 'traffic' ? HANDICAP[carries] : 1;
  return feedsFrom(earlyTaps, want, request).map((feed) => {
    const { way, ...tap } = feed;
    const tapCost = earlyTaps.find(({ flow }) => flow === feed.flow)?.cost ?? 0;
    const cost = tapCost + testingCost(tap, request) + handicap * (feed.cost - tapCost);
    const action = carries === 'panes' ? 'aggregate' : 'run the query';
    const description = `${describeTap(tap)[1]}, ${action} there${describeWay(carries, way)}`;
    return { kind: carries, description, cost, head: { query, tap }, want, feed, remainder };
  });
}
