import { coversItems } from '#containment';
import type { FlowMember, Routes, Wiring } from '#runtime';
import { isWholeStream, type Positions, type Sieve } from '#plan';
import type { Flow, FlowReader, Routing, Segment, RouteEnd } from './routing.js';

/** Names the topic in which a flow's segment is stored. */
export type TopicOf = (flow: Flow, segment: Segment) => string;

export function stopsOf({ segments, stops }: Flow, index: number): Positions | undefined {
  return segments.at(index + 1)?.starts ?? stops;
}

/** Gives the member that a pipeline runs to write a segment. */
export function memberOf(flow: Flow, segment: Segment, topicOf: TopicOf): FlowMember {
  const { id, starts, sieve } = segment;
  const common = { id, starts, output: topicOf(flow, segment) };
  if (flow.head) return { ...common, kind: 'query', query: flow.head.query, prefer: flow.head.prefer };
  return sieve && !isWholeStream(sieve) ? { ...common, kind: 'sieve', sieve } : { ...common, kind: 'forward' };
}

/** Gives what a pipeline must know of the routing to run these flows and route ends. */
export function routesOf(own: readonly (Flow | RouteEnd)[], { flows }: Routing, topicOf: TopicOf): Routes {
  const wirings: Record<string, Wiring> = {};
  const segments: Record<string, Routes['segments'][string]> = {};
  // The wider flow may have been narrowed since it was chosen, so it is checked again.
  const widerOf = ({ within }: FlowReader, need: Sieve | undefined): string | undefined => {
    const { id, sieve } = flows.get(within ?? '')?.segments.at(-1) ?? {};
    return sieve && need && coversItems(sieve, need) ? id : undefined;
  };
  for (const reader of own) {
    const { legs } = reader;
    if ('to' in reader) {
      for (const [i, { id, sieve }] of reader.segments.entries())
        wirings[id] = { legs, stops: stopsOf(reader, i), within: widerOf(reader, reader.head?.need ?? sieve) };
    } else if (reader.within || legs.some(({ flow }) => flow !== null))
      wirings[reader.id] = { legs, within: widerOf(reader, reader.need) };
    for (const flow of legs.flatMap((leg) => flows.get(leg.flow ?? '') ?? [])) {
      segments[flow.id] ??= flow.segments.map((segment) => ({ topic: topicOf(flow, segment), starts: segment.starts }));
    }
  }
  return { wirings, segments };
}
