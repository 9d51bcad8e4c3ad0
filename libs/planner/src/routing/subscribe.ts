import { oncePerObject } from '#common';
import { needOf, unite } from '#containment';
import type { InputRange, Query, Sieve } from '#plan';
import type { Demand, Option } from '../rules/rule.js';
import { listOptions } from '../rules/rules.js';
import { Draft, dropUnread } from './draft.js';
import { extended } from './extended-map.js';
import type { Want } from './feeds.js';
import { partsOfQuery, Room } from './loads.js';
import { chainTo, inputOf } from './routing.js';
import type { Alternative, Decision, RouteEnd, Routing, Situation } from './routing.js';

/** Options are screened by rough sums first, so few of them fail the full check. */
const CHECKS_MAX = 8;

/** No route can take the subscription. The message names the link or peer. */
export class NoRoom extends Error {}

/** A subscription is planned again once its topics have been created. */
const knownNeedOf = oncePerObject((query: Query) => needOf(query));

function connectHead(
  draft: Draft,
  { head, want, feed }: Option,
  { starts, trial, prefer, owner }: Demand,
  need: Sieve,
  situation: Situation,
): InputRange[] {
  if (!head) return draft.connect(feed, want, starts);
  const { peer } = head.tap;
  const id = situation.newId();
  const items: Want = { carries: 'items', sieve: need, rate: want.rate, isShared: true };
  const legs = draft.connect({ ...head.tap, way: [peer] }, items, starts);
  const within = want.isShared ? draft.findWider(peer, legs[legs.length - 1].flow, need) : undefined;
  const { carries, isShared } = want;
  const segments = [{ id: situation.newId(), starts }];
  const work = { query: head.query, need, trial, prefer, owner };
  const flow = { id, root: id, peer, to: peer, carries, isShared, legs, within, head: work, segments };
  draft.flows.set(id, flow);
  return draft.connect({ ...feed, flow, widenings: [] }, { ...want, root: id }, starts);
}

function install(
  option: Option,
  demand: Demand,
  need: Sieve,
  routing: Routing,
  situation: Situation,
  alternatives: readonly Alternative[],
): Routing {
  const { id, peer, strategy, query, isPinned } = demand;
  const { description, cost, want, remainder } = option;
  const draft = new Draft(routing, situation);
  const legs = connectHead(draft, option, demand, need, situation);
  const input = legs[legs.length - 1].flow;
  const mayPickFromFlow = want.carries === 'items' && want.isShared && !isPinned && !demand.trial;
  const within = mayPickFromFlow ? draft.findWider(peer, input, need) : undefined;
  const chain = chainTo(input, draft.flows);
  const started = [...chain.filter((flow) => !routing.flows.has(flow.id)), { within }];
  const taken: Decision['taken'] = Object.fromEntries([
    ...started.flatMap((reader) => (reader.within ? [[reader.within, 'reused'] as const] : [])),
    ...chain
      .filter((flow) => routing.flows.has(flow.id))
      .map((flow) => [flow.id, routing.flows.get(flow.id) === flow ? 'reused' : 'widened'] as const),
  ]);
  const decision = { strategy, description, cost, alternatives, taken, isReusing: Object.keys(taken).length > 0 };
  const parts = want.carries === 'results' ? 0 : partsOfQuery(remainder ?? query);
  const trial = want.carries === 'results' ? undefined : demand.trial;
  const sink: RouteEnd = { id, peer, legs, within, reads: want.carries, need, parts, trial, remainder, decision };
  draft.sinks = extended(draft.sinks, id, sink);
  return draft.finish();
}

function bestOfEachKind(options: readonly Option[]): Option[] {
  return options.filter(({ kind }, index, all) => all.findIndex((other) => other.kind === kind) === index);
}

/** The routing with one more subscription, by the cheapest option that fits. Throws NoRoom if none does. */
export function addSubscription(asked: Demand, routing: Routing, situation: Situation): Routing {
  const streamPeer = situation.source;
  const isMesh = !situation.topology.isLinked(streamPeer) && !situation.topology.isLinked(asked.peer);
  // In a full mesh, queries share one pass at the stream's peer. One that is placed elsewhere reads the stream itself.
  const demand = isMesh && !asked.isPlaced ? { ...asked, peer: streamPeer } : asked;
  const { query, fallback, peer } = demand;
  const need = fallback ? unite(knownNeedOf(query), knownNeedOf(fallback)) : knownNeedOf(query);
  const before = new Room(routing, situation);
  const list = (room?: Room): Option[] =>
    listOptions({ demand, need, routing, situation: isMesh ? { ...situation, source: peer } : situation, room });

  const shortest = list();
  if (shortest.length === 0) throw new NoRoom(`no links lead from the stream's peer "${streamPeer}" to "${peer}"`);
  const failed: Alternative[] = [];
  const attempt = (option: Option, others: readonly Option[]): Routing | undefined => {
    const losers = bestOfEachKind(others).filter((other) => other !== option && other.cost >= option.cost);
    const alternatives = [...failed, ...losers.map(({ description, cost }) => ({ description, cost }))];
    const after = install(option, demand, need, routing, situation, alternatives);
    const obstacle = new Room(after, situation).obstacleSince(before);
    if (obstacle === undefined) return after;
    failed.push({ description: option.description, cost: option.cost, obstacle });
    return undefined;
  };

  const direct = attempt(shortest[0], shortest);
  if (direct) return direct;
  const screened =
    demand.strategy === 'cost-based'
      ? list(before).filter(({ description }) => description !== shortest[0].description)
      : [];
  const checked = [...screened.slice(0, CHECKS_MAX), ...bestOfEachKind(screened)].sort((a, b) => a.cost - b.cost);
  for (const option of new Set(checked)) {
    const after = attempt(option, screened);
    if (after) return after;
  }
  throw new NoRoom(failed[0].obstacle);
}

/** Stops only the flows that nobody else reads, and narrows those that were wide for its sake. */
export function removeSubscription(id: string, routing: Routing, situation: Situation): Routing {
  const draft = new Draft(routing, situation);
  const sinks = new Map(routing.sinks);
  const sink = sinks.get(id);
  sinks.delete(id);
  draft.sinks = sinks;
  if (sink) draft.release(inputOf(sink));
  dropUnread(draft.flows, draft.sinks);
  return draft.finish();
}
