import { covers } from '#containment';
import type { PayloadKind, Sieve, Traffic } from '#plan';
import { BYTES_PER_SECOND_OF_A_CORE, type CostModel } from '../costs/cost-model.js';
import type { SpareCapacity } from './loads.js';
import { inputOf, sieveOf, type Flow, type Routing, type PlanningContext } from './routing.js';

/** Says what is to be brought to a peer: the items of a sieve, or the rows that the flow `root` makes. */
export interface FlowSpec {
  readonly carries: PayloadKind;
  readonly sieve?: Sieve;
  readonly root?: string;
  readonly rate: Traffic;
  readonly isShared: boolean;
}

/** A place where the requested items or rows can be had: the end of a flow or, without one, the stream's peer. */
export interface Tap {
  readonly peer: string;
  readonly flow?: Flow;
  /** The flows on the way to the tap that have to be widened. */
  readonly widenings: readonly Flow[];
  readonly cost: number;
}

/** A tap, with the peers on the way from there to the target. New flows run between those peers. */
export interface TapRoute extends Tap {
  readonly way: readonly string[];
}

/** Gives the cost of one hop in bytes a second, which includes the work at both ends of the link. */
export function hopCost(rate: Traffic, costs: CostModel): number {
  return rate.bytes + BYTES_PER_SECOND_OF_A_CORE * (costs.writing(rate) + costs.reading(rate));
}

/** Lists the taps that can supply the items of `need`. `spare` rules out the widenings that don't fit. */
export function itemTaps(need: Sieve, { flows }: Routing, context: PlanningContext, spare?: SpareCapacity): Tap[] {
  const { costs, topology } = context;
  const taps = new Map<string | null, Tap | undefined>([[null, { peer: context.streamPeer, widenings: [], cost: 0 }]]);
  const extend = (before: Tap, flow: Flow, sieve: Sieve): Tap | undefined => {
    if (covers(sieve, need)) return { ...before, peer: flow.to, flow };
    const now = costs.rateOf(sieve);
    const widened = costs.rateOfUnion([sieve, need]);
    const more = { items: Math.max(0, widened.items - now.items), bytes: Math.max(0, widened.bytes - now.bytes) };
    if (spare && more.bytes > 0 && !(spare.onLink(flow.peer, flow.to, more.bytes) && spare.onPeer(flow.peer, 0)))
      return undefined;
    return { peer: flow.to, flow, widenings: [...before.widenings, flow], cost: before.cost + hopCost(more, costs) };
  };
  const tapOf = (id: string | null): Tap | undefined => {
    if (taps.has(id)) return taps.get(id);
    const flow = flows.get(id ?? '') as Flow;
    const sieve = flow.isShared && !flow.stops && topology.link(flow.peer, flow.to) ? sieveOf(flow) : undefined;
    const before = sieve && tapOf(inputOf(flow));
    return taps.set(id, sieve && before && extend(before, flow, sieve)).get(id);
  };
  return [null, ...flows.keys()].flatMap((id) => tapOf(id) ?? []);
}

/** Lists the taps that can supply the rows which the flow `root` makes. */
export function rowTaps(root: string, { flows }: Routing): Tap[] {
  return [...flows.values()]
    .filter((flow) => flow.root === root && !flow.stops)
    .map((flow) => ({ peer: flow.to, flow, widenings: [], cost: 0 }));
}

/** Gives each tap its shortest way to the target. With `spare`, the ways avoid links and peers that are too full. */
export function feedsTo(
  target: string,
  taps: readonly Tap[],
  rate: Traffic,
  { topology, costs }: PlanningContext,
  spare?: SpareCapacity,
): TapRoute[] {
  const ways = topology.waysTo(
    target,
    ({ from, to }) => !spare || (spare.onLink(from, to, rate.bytes) && spare.onPeer(from, costs.writing(rate))),
  );
  return taps.flatMap((tap) => {
    const way = ways.get(tap.peer);
    return way ? [{ ...tap, way, cost: tap.cost + (way.length - 1) * hopCost(rate, costs) }] : [];
  });
}
