import { BYTES_PER_SECOND_OF_A_CORE } from '../costs/cost-model.js';
import { RoutingDraft } from './draft.js';
import { feedsTo, hopCost, itemTaps, rowTaps, type Tap, type FlowSpec } from './feeds.js';
import { loadsOf, rateOf, SpareCapacity } from './loads.js';
import { chainTo, inputOf, sieveOf, type Flow, type Routing, type PlanningContext } from './routing.js';
import type { Topology } from './topology.js';

/** A healthy flow moves only to save this share of its own cost, so that plans don't swing with noise. */
const SAVING_MIN = 0.2;

function costOf(routing: Routing, context: PlanningContext): number {
  const { links, peers } = loadsOf(routing, context.streamPeer, context.costs);
  const sum = (loads: ReadonlyMap<string, number>): number => [...loads.values()].reduce((a, b) => a + b, 0);
  return sum(links) + BYTES_PER_SECOND_OF_A_CORE * sum(peers);
}

/** Gives a routing in which a flow's readers get the same input by another way, if that is needed or pays. */
function reroute(flow: Flow, routing: Routing, context: PlanningContext): Routing | undefined {
  const { flows } = routing;
  const { topology, costs, now } = context;
  const streamPeer = context.streamPeer;
  const spare = new SpareCapacity(routing, context);
  const hopsTo = ({ id }: Flow): Flow[] =>
    chainTo(id, flows).filter(({ peer, to, root }) => peer !== to && root === flow.root);
  const isCut = hopsTo(flow).some(({ peer, to }) => !topology.link(peer, to));
  const isCrowded = ({ peer, to, root }: Flow): boolean =>
    !spare.onLink(peer, to, 0) ||
    (peer !== streamPeer && peer !== flows.get(root ?? '')?.peer && !spare.onPeer(peer, 0));
  const mayAdapt =
    flow.isShared ||
    [...routing.routeEnds.values()].some((end) => inputOf(end) === flow.id && end.decision.strategy === 'cost-based');
  const isInTrouble = isCut || (mayAdapt && hopsTo(flow).some(isCrowded));
  if (!isInTrouble && !flow.isShared) return undefined;

  const want: FlowSpec = { ...flow, sieve: sieveOf(flow), rate: rateOf(flow, flows, costs) };
  const isSound = ({ flow: tap }: Tap): boolean =>
    !tap || hopsTo(tap).every((hop) => hop !== flow && topology.link(hop.peer, hop.to) && !isCrowded(hop));
  const feedsWith = (limits?: SpareCapacity): ReturnType<typeof feedsTo> => {
    const taps = want.sieve
      ? itemTaps(want.sieve, routing, context, limits).slice(0, flow.isShared ? undefined : 1)
      : rowTaps(flow.root as string, routing);
    return feedsTo(flow.to, taps.filter(isSound), want.rate, context, limits).sort((a, b) => a.cost - b.cost);
  };
  // A crowded way is better than none.
  const feed = feedsWith(spare).at(0) ?? (isCut ? feedsWith().at(0) : undefined);
  const ownCost = hopCost(want.rate, costs);
  if (!feed || (!isInTrouble && feed.cost > (1 - SAVING_MIN) * ownCost * hopsTo(flow).length)) return undefined;

  const draft = new RoutingDraft(routing, context);
  draft.redirect(flow.id, draft.connect(feed, want, now)[0].flow);
  const after = draft.finish();
  if (isCut) return after;
  const isWorthIt = isInTrouble || costOf(routing, context) - costOf(after, context) > SAVING_MIN * ownCost;
  return isWorthIt && new SpareCapacity(after, context).obstacleSince(spare) === undefined ? after : undefined;
}

/**
 * Adapts a routing to new statistics or a new topology, flow by flow from the stream's peer outwards. It yields after
 * each flow, so that a long replan can let other work in. Queries and their state stay where they are.
 */
export function* replan(routing: Routing, context: PlanningContext): Generator<void, Routing> {
  const forwarded = new Set([...routing.flows.values()].filter(({ stops }) => !stops).map(inputOf));
  const movable = [...routing.flows.values()].filter(
    ({ id, head, isShared }) => !head && (isShared || !forwarded.has(id)),
  );
  const depths = new Map(movable.map(({ id }) => [id, chainTo(id, routing.flows).length]));
  for (const [id] of [...depths].sort(([, a], [, b]) => a - b)) {
    const flow = routing.flows.get(id) as Flow;
    if (!flow.stops) routing = reroute(flow, routing, context) ?? routing;
    yield;
  }
  return routing;
}

/** Lists the subscriptions whose routes use a link that doesn't exist. */
export function findStranded({ flows, routeEnds }: Routing, topology: Topology): string[] {
  const isCut = ({ peer, to }: Flow): boolean => peer !== to && !topology.link(peer, to);
  return [...routeEnds.values()].filter((end) => chainTo(inputOf(end), flows).some(isCut)).map(({ id }) => id);
}
