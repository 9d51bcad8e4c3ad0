import { WHOLE_STREAM } from '#plan';
import { partsOfQuery } from './loads.js';
import { chainTo, inputOf, type Flow, type Routing, type Sink } from './routing.js';
import type { Topology } from './topology.js';

const COPY = { carries: 'items', isShared: false, segments: [{ id: '', starts: [], sieve: WHOLE_STREAM }] } as const;

/**
 * The same subscriptions as the conventional strategy would route them if every link had room: each takes a whole copy
 * of the stream by the shortest way, and runs all of its query at the end. It is for `loadsOf`, and can't be installed.
 */
export function conventionalOf(routing: Routing, source: string, topology: Topology): Routing {
  const [flows, sinks] = [new Map<string, Flow>(), new Map<string, Sink>()];
  const ways = new Map<string, readonly string[]>();
  for (const sink of routing.sinks.values()) {
    const way = ways.get(sink.peer) ?? topology.waysTo(sink.peer).get(source) ?? [];
    ways.set(sink.peer, way);
    let flow: string | null = null;
    for (const [hop, to] of way.slice(1).entries()) {
      const id = `${sink.id} ${hop}`;
      flows.set(id, { ...COPY, id, peer: way[hop], to, legs: [{ flow }] });
      flow = id;
    }
    const head = chainTo(inputOf(sink), routing.flows).find((own) => own.head)?.head;
    const work = head && { parts: partsOfQuery(head.query), trial: head.trial };
    sinks.set(sink.id, { ...sink, ...work, reads: 'items', within: undefined, legs: [{ flow }] });
  }
  return { flows, sinks };
}
