import { Refusal, type RouteInfo } from '#control';
import { scansOf, usesOf } from '#plan';
import { UNWRITABLE, writePlan } from '#planxml';
import type { Snapshot, SubscriptionRow } from '../../store/index.js';

/**
 * Writes a subscription as a plan in XML. Such a plan can't say what a sieve keeps, so the flows of items become
 * comments, and are planned again when the plan is installed.
 */
export function exportPlan(
  { id: rowId, origin, request, queries: [query], routeEnd }: SubscriptionRow,
  { flows }: RouteInfo,
  { streams }: Snapshot,
): string {
  const id = origin?.id ?? rowId;
  if (request.name === undefined && [...streams.values()].some(({ producer }) => producer === rowId))
    throw new Refusal(409, `The subscription ${id} is an operator of a hand-written plan.`);
  if (UNWRITABLE.test(request.query))
    throw new Refusal(409, `The query of the subscription ${id} has a control character, which XML can't hold.`);
  const head = flows.findIndex(({ operator }) => operator === 'query');
  const functions = new Map(
    usesOf(query).map(({ plugin, signature }) => [
      `${plugin} ${signature.name}`,
      { name: signature.name, codebase: plugin },
    ]),
  );
  return writePlan({
    id: id.slice(0, 8),
    query: request.query,
    streams: [...new Set(scansOf(query.plan).map(({ stream }) => stream))],
    functions: [...functions.values()],
    peers: head < 0 ? [routeEnd.peer] : flows.slice(head).map(({ to }) => to),
    comments: [
      ...flows
        .slice(0, head < 0 ? undefined : head)
        .map(({ from, to, content }) => `From ${from} to ${to}: ${content}`),
      ...(['name', 'requires', 'fallback', 'failureWebhook'] as const)
        .filter((member) => request[member]?.length)
        .map((member) => `The subscription's "${member}" is not part of this plan.`),
    ],
  });
}
