import { oncePerObject } from '#common';
import { needOf, unite } from '#containment';
import type { InputRange, Query } from '#plan';
import type { Demand, Candidate, RoutingRequest } from './rules/rule.js';
import { listCandidates } from './rules/rules.js';
import { RoutingDraft, dropUnread } from './routing/draft.js';
import { extended } from './routing/extended-map.js';
import type { FlowSpec } from './routing/feeds.js';
import { partsOfQuery, SpareCapacity } from './routing/loads.js';
import { chainTo, inputOf } from './routing/routing.js';
import type { Alternative, Decision, RouteEnd, Routing, PlanningContext } from './routing/routing.js';

/** At most this many candidates get the full check. They are screened by rough sums first, so few of them fail it. */
const CHECKS_MAX = 8;

/** No route can take the subscription. The message names the link or peer. */
export class NoRoom extends Error {}

/** The need is cached, since a subscription is planned again once its topics have been created. */
const knownNeedOf = oncePerObject((query: Query) => needOf(query));

/** Adds a candidate's flows to a draft, with the one that runs its head. Returns the subscription's input ranges. */
function addFlows(draft: RoutingDraft, { head, want, feed }: Candidate, request: RoutingRequest): InputRange[] {
  const { demand, need, context } = request;
  const { starts, trial, prefer, owner } = demand;
  if (!head) return draft.connect(feed, want, starts);
  const { peer } = head.tap;
  const id = context.newId();
  const items: FlowSpec = { carries: 'items', sieve: need, rate: want.rate, isShared: true };
  const legs = draft.connect({ ...head.tap, way: [peer] }, items, starts);
  const within = want.isShared ? draft.findWider(peer, legs[legs.length - 1].flow, need) : undefined;
  const { carries, isShared } = want;
  const segments = [{ id: context.newId(), starts }];
  const work = { query: head.query, need, trial, prefer, owner };
  const flow = { id, root: id, peer, to: peer, carries, isShared, legs, within, head: work, segments };
  draft.flows.set(id, flow);
  return draft.connect({ ...feed, flow, widenings: [] }, { ...want, root: id }, starts);
}

function install(candidate: Candidate, request: RoutingRequest, alternatives: readonly Alternative[]): Routing {
  const { demand, need, routing, context } = request;
  const { id, peer, strategy, query, isPinned } = demand;
  const { description, cost, want, remainder } = candidate;
  const draft = new RoutingDraft(routing, context);
  const legs = addFlows(draft, candidate, request);
  const input = legs[legs.length - 1].flow;
  const mayPickFromFlow = want.carries === 'items' && want.isShared && !isPinned && !demand.trial;
  const within = mayPickFromFlow ? draft.findWider(peer, input, need) : undefined;
  const chain = chainTo(input, draft.flows);
  const started = [...chain.filter((flow) => !routing.flows.has(flow.id)), { within }];
  const taken: Record<string, Decision['taken'][string]> = {};
  for (const reader of started) if (reader.within) taken[reader.within] = 'reused';
  for (const flow of chain)
    if (routing.flows.has(flow.id)) taken[flow.id] = routing.flows.get(flow.id) === flow ? 'reused' : 'widened';
  const decision = { strategy, description, cost, alternatives, taken, isReusing: Object.keys(taken).length > 0 };
  const parts = want.carries === 'results' ? 0 : partsOfQuery(remainder ?? query);
  const trial = want.carries === 'results' ? undefined : demand.trial;
  const end: RouteEnd = { id, peer, legs, within, reads: want.carries, need, parts, trial, remainder, decision };
  draft.routeEnds = extended(draft.routeEnds, id, end);
  return draft.finish();
}

function bestOfEachKind(candidates: readonly Candidate[]): Candidate[] {
  return candidates.filter(({ kind }, index, all) => all.findIndex((other) => other.kind === kind) === index);
}

/** Adds a subscription to a routing, by the cheapest candidate that fits. Throws NoRoom if none does. */
export function addSubscription(asked: Demand, routing: Routing, context: PlanningContext): Routing {
  const streamPeer = context.streamPeer;
  const isMesh = !context.topology.isLinked(streamPeer) && !context.topology.isLinked(asked.peer);
  // In a full mesh, queries share one pass at the stream's peer. One that is placed elsewhere reads the stream itself.
  const demand = isMesh && !asked.isPlaced ? { ...asked, peer: streamPeer } : asked;
  const { query, fallback, peer } = demand;
  const need = fallback ? unite(knownNeedOf(query), knownNeedOf(fallback)) : knownNeedOf(query);
  const request = { demand, need, routing, context };
  const before = new SpareCapacity(routing, context);
  const list = (spare?: SpareCapacity): Candidate[] =>
    listCandidates({ ...request, context: isMesh ? { ...context, streamPeer: peer } : context, spare });

  const shortest = list();
  if (shortest.length === 0) throw new NoRoom(`no links lead from the stream's peer "${streamPeer}" to "${peer}"`);
  const failed: Alternative[] = [];
  const attempt = (candidate: Candidate, others: readonly Candidate[]): Routing | undefined => {
    const losers = bestOfEachKind(others).filter((other) => other !== candidate && other.cost >= candidate.cost);
    const alternatives = [...failed, ...losers.map(({ description, cost }) => ({ description, cost }))];
    const after = install(candidate, request, alternatives);
    const obstacle = new SpareCapacity(after, context).obstacleSince(before);
    if (obstacle === undefined) return after;
    failed.push({ description: candidate.description, cost: candidate.cost, obstacle });
    return undefined;
  };

  const direct = attempt(shortest[0], shortest);
  if (direct) return direct;
  const fitting = demand.strategy === 'cost-based' ? list(before) : [];
  const screened = fitting.filter(({ description }) => description !== shortest[0].description);
  const checked = [...screened.slice(0, CHECKS_MAX), ...bestOfEachKind(screened)].sort((a, b) => a.cost - b.cost);
  for (const candidate of new Set(checked)) {
    const after = attempt(candidate, screened);
    if (after) return after;
  }
  throw new NoRoom(failed[0].obstacle);
}

/** Removes a subscription. It stops the flows that nobody else reads, and narrows those that were wide for its sake. */
export function removeSubscription(id: string, routing: Routing, context: PlanningContext): Routing {
  const draft = new RoutingDraft(routing, context);
  const routeEnds = new Map(routing.routeEnds);
  const end = routeEnds.get(id);
  routeEnds.delete(id);
  draft.routeEnds = routeEnds;
  if (end) draft.release(inputOf(end));
  dropUnread(draft.flows, draft.routeEnds);
  return draft.finish();
}
