import { chainTo, inputOf, type Routing, type RouteEnd } from './routing.js';

/** Lists the flows on a subscription's route, and the wider flows that any part of the route picks its items from. */
function flowsUsedBy(end: RouteEnd, flows: Routing['flows']): string[] {
  const chain = chainTo(inputOf(end), flows);
  return [...chain.map(({ id }) => id), ...[end, ...chain].flatMap(({ within }) => within ?? [])];
}

/** For each flow that a subscription uses, lists the other subscriptions that use it too. */
export function sharersOf(end: RouteEnd, { flows, routeEnds }: Routing): Map<string, string[]> {
  const sharers = new Map(flowsUsedBy(end, flows).map((id) => [id, [] as string[]]));
  if (sharers.size === 0) return sharers;
  for (const other of routeEnds.values())
    if (other.id !== end.id) for (const id of flowsUsedBy(other, flows)) sharers.get(id)?.push(other.id);
  return sharers;
}
