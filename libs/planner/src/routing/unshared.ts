import { WHOLE_STREAM, type Sieve } from '#plan';
import type { CostModel } from '../costs/cost-model.js';
import { partsOfQuery } from './loads.js';
import { chainTo, inputOf, type Flow, type Routing, type RouteEnd } from './routing.js';
import type { Topology } from './topology.js';

// These routings are for estimates and for showing, and can't be installed.

const APART = "shown as if it ran alone, since it may share flows with others' subscriptions";

/** Each subscription takes its own flow by the shortest way, and runs all of its query at the end. */
function withoutSharing(
  routing: Routing,
  streamPeer: string,
  topology: Topology,
  sieveOf: (sink: RouteEnd) => Sieve,
): Routing {
  const flows = new Map<string, Flow>();
  const sinks = new Map<string, RouteEnd>();
  const ways = new Map<string, readonly string[]>();
  for (const sink of routing.sinks.values()) {
    const way = ways.get(sink.peer) ?? topology.waysTo(sink.peer).get(streamPeer) ?? [];
    ways.set(sink.peer, way);
    const segments = [{ id: '', starts: [], sieve: sieveOf(sink) }];
    let flow: string | null = null;
    for (const [hop, to] of way.slice(1).entries()) {
      const id = `${sink.id}.${hop}`;
      flows.set(id, { id, peer: way[hop], to, legs: [{ flow }], carries: 'items', isShared: false, segments });
      flow = id;
    }
    const head = chainTo(inputOf(sink), routing.flows).find((own) => own.head)?.head;
    const work = head && { parts: partsOfQuery(head.query), trial: head.trial };
    sinks.set(sink.id, { ...sink, ...work, reads: 'items', within: undefined, remainder: undefined, legs: [{ flow }] });
  }
  return { flows, sinks };
}

/** The same subscriptions as the conventional strategy would route them if every link had room: with a whole copy each. */
export function conventionalOf(routing: Routing, streamPeer: string, topology: Topology): Routing {
  return withoutSharing(routing, streamPeer, topology, () => WHOLE_STREAM);
}

/** The same subscriptions, each with the items that it needs, and with no trace of what it has in common with any other. */
export function apartOf(routing: Routing, streamPeer: string, topology: Topology, costs: CostModel): Routing {
  const { flows, sinks } = withoutSharing(routing, streamPeer, topology, ({ need }) => need);
  const forget = (sink: RouteEnd): RouteEnd => {
    const cost = chainTo(inputOf(sink), flows).length * costs.rateOf(sink.need).bytes;
    const { strategy } = sink.decision;
    return { ...sink, decision: { strategy, description: APART, cost, isReusing: false, taken: {}, alternatives: [] } };
  };
  return { flows, sinks: new Map([...sinks].map(([id, sink]) => [id, forget(sink)])) };
}
