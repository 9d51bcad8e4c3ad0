import { WHOLE_STREAM, type Sieve } from '#plan';
import type { CostModel } from '../costs/cost-model.js';
import { partsOfQuery } from './loads.js';
import { chainTo, inputOf, type Flow, type Routing, type RouteEnd } from './routing.js';
import type { Topology } from './topology.js';

// These routings are for estimates and for showing, and can't be installed.

const APART = "shown as if it ran alone, since it may share flows with others' subscriptions";

/** Gives each subscription flows of its own along the shortest way, and runs all of its query at the end. */
function withoutSharing(
  routing: Routing,
  streamPeer: string,
  topology: Topology,
  sieveOf: (end: RouteEnd) => Sieve,
): Routing {
  const flows = new Map<string, Flow>();
  const routeEnds = new Map<string, RouteEnd>();
  const ways = new Map<string, readonly string[]>();
  for (const end of routing.routeEnds.values()) {
    const way = ways.get(end.peer) ?? topology.waysTo(end.peer).get(streamPeer) ?? [];
    ways.set(end.peer, way);
    const segments = [{ id: '', starts: [], sieve: sieveOf(end) }];
    let flow: string | null = null;
    for (const [hop, to] of way.slice(1).entries()) {
      const id = `${end.id}.${hop}`;
      flows.set(id, { id, peer: way[hop], to, legs: [{ flow }], carries: 'items', isShared: false, segments });
      flow = id;
    }
    const head = chainTo(inputOf(end), routing.flows).find((own) => own.head)?.head;
    const work = head && { parts: partsOfQuery(head.query), trial: head.trial };
    routeEnds.set(end.id, {
      ...end,
      ...work,
      reads: 'items',
      within: undefined,
      remainder: undefined,
      legs: [{ flow }],
    });
  }
  return { flows, routeEnds };
}

/** Routes the subscriptions as the conventional strategy would if every link had room: with a whole copy for each. */
export function conventionalOf(routing: Routing, streamPeer: string, topology: Topology): Routing {
  return withoutSharing(routing, streamPeer, topology, () => WHOLE_STREAM);
}

/** Routes each subscription alone with the items that it needs, leaving no trace of what it shares with others. */
export function apartOf(routing: Routing, streamPeer: string, topology: Topology, costs: CostModel): Routing {
  const { flows, routeEnds } = withoutSharing(routing, streamPeer, topology, ({ need }) => need);
  const forget = (end: RouteEnd): RouteEnd => {
    const cost = chainTo(inputOf(end), flows).length * costs.rateOf(end.need).bytes;
    const { strategy } = end.decision;
    return { ...end, decision: { strategy, description: APART, cost, isReusing: false, taken: {}, alternatives: [] } };
  };
  return { flows, routeEnds: new Map([...routeEnds].map(([id, end]) => [id, forget(end)])) };
}
