import { chainTo, inputOf, type Routing, type RouteEnd } from './routing.js';

/** The flows on a subscription's route, and those from whose items it or they pick their own. */
function flowsUsedBy(sink: RouteEnd, flows: Routing['flows']): string[] {
  const chain = chainTo(inputOf(sink), flows);
  return [...chain.map(({ id }) => id), ...[sink, ...chain].flatMap(({ within }) => within ?? [])];
}

/** For each flow that a subscription uses, the other subscriptions that use it too. */
export function sharersOf(sink: RouteEnd, { flows, sinks }: Routing): Map<string, string[]> {
  const sharers = new Map(flowsUsedBy(sink, flows).map((id) => [id, [] as string[]]));
  if (sharers.size === 0) return sharers;
  for (const other of sinks.values())
    if (other.id !== sink.id) for (const id of flowsUsedBy(other, flows)) sharers.get(id)?.push(other.id);
  return sharers;
}
