import { expressionsOf, isWholeStream, partsOf, stagesOf, type Query, type Traffic } from '#plan';
import type { CostModel } from '../costs/cost-model.js';
import {
  inputOf,
  sieveOf,
  type Flow,
  type Loads,
  type FlowReader,
  type Routing,
  type PlanningContext,
} from './routing.js';
import { linkKey, type Topology } from './topology.js';

/** This margin lets four copies fit a link that is four times as wide, whatever the rounding. */
const TOLERANCE = 1 + 1e-9;

export function partsOfQuery({ plan }: Query): number {
  return stagesOf(plan)
    .flatMap(expressionsOf)
    .reduce((sum, expr) => sum + partsOf(expr), 0);
}

/** Estimates the traffic of a flow or, without one, that of the stream itself. */
export function rateOf(flow: Flow | undefined, flows: Routing['flows'], costs: CostModel): Traffic {
  if (!flow) return costs.whole;
  const { head } = flows.get(flow.root ?? '') ?? flow;
  const sieve = sieveOf(flow);
  return head ? costs.yieldOf(head.query, head.need, head.trial) : sieve ? costs.rateOf(sieve) : costs.whole;
}

function add(loads: Map<string, number>, key: string, amount: number): void {
  loads.set(key, (loads.get(key) ?? 0) + amount);
}

const known = new WeakMap<Routing, { costs: CostModel; loads: Loads }>();

/** Estimates the loads of a stream's subscriptions on links and peers. Replays don't count, since they end. */
export function loadsOf(routing: Routing, streamPeer: string, costs: CostModel): Loads {
  if (known.get(routing)?.costs === costs) return known.get(routing)?.loads as Loads;
  const { flows, routeEnds } = routing;
  const links = new Map<string, number>();
  const peers = new Map<string, number>();
  const rates = new Map([...flows.values()].map((flow) => [flow.id, rateOf(flow, flows, costs)]));
  const tested = (reader: FlowReader): Traffic => rates.get(reader.within ?? inputOf(reader) ?? '') ?? costs.whole;
  if (routeEnds.size > 0) add(peers, streamPeer, costs.reading(costs.whole));
  for (const flow of flows.values()) {
    if (flow.stops) continue;
    const { head, peer, to } = flow;
    const rate = rates.get(flow.id) as Traffic;
    const sieve = head?.need ?? sieveOf(flow);
    if (peer !== to) add(links, linkKey(peer, to), rate.bytes);
    if (sieve && (head || !isWholeStream(sieve))) add(peers, peer, costs.testing(sieve, tested(flow)));
    if (head) add(peers, peer, costs.evaluating(partsOfQuery(head.query), costs.rateOf(head.need), head.trial));
    add(peers, peer, costs.writing(rate));
    add(peers, to, costs.reading(rate));
  }
  for (const end of routeEnds.values()) {
    const input = tested(end);
    const readsItems = end.reads === 'items';
    const testing = readsItems ? costs.testing(end.need, input) : 0;
    const evaluating = costs.evaluating(end.parts, readsItems ? costs.rateOf(end.need) : input, end.trial);
    add(peers, end.peer, testing + evaluating);
  }
  known.set(routing, { costs, loads: { links, peers } });
  return { links, peers };
}

export function sumLoads(all: readonly Loads[]): Loads {
  const links = new Map<string, number>();
  const peers = new Map<string, number>();
  for (const loads of all) {
    loads.links.forEach((bytes, key) => add(links, key, bytes));
    loads.peers.forEach((cores, peer) => add(peers, peer, cores));
  }
  return { links, peers };
}

/** Tells how much more load the links and peers can take. */
export class SpareCapacity {
  readonly #topology: Topology;
  #known: Loads | undefined;

  constructor(
    private readonly routing: Routing,
    private readonly context: PlanningContext,
  ) {
    this.#topology = context.topology;
  }

  /** The loads are worked out on demand, since that takes a pass over all subscriptions and may not be needed. */
  get #loads(): Loads {
    const { costs, otherLoads } = this.context;
    return (this.#known ??= sumLoads([otherLoads, loadsOf(this.routing, this.context.streamPeer, costs)]));
  }

  /** Whether a link exists and can take this many more bytes a second. */
  onLink(from: string, to: string, bytes: number): boolean {
    const link = this.#topology.link(from, to);
    if (!link) return false;
    return (this.#loads.links.get(linkKey(from, to)) ?? 0) + bytes <= (link.bandwidth ?? Infinity) * TOLERANCE;
  }

  onPeer(peer: string, cores: number): boolean {
    return (this.#loads.peers.get(peer) ?? 0) + cores <= (this.#topology.capacities.get(peer) ?? Infinity) * TOLERANCE;
  }

  /** Describes a link or peer that is overloaded in this routing, and more loaded than it was `before`. */
  obstacleSince(before: SpareCapacity): string | undefined {
    const grew = (kind: keyof Loads, key: string): boolean =>
      (this.#loads[kind].get(key) ?? 0) > (before.#loads[kind].get(key) ?? 0) * TOLERANCE;
    for (const { from, to, bandwidth } of this.#topology.links) {
      const key = linkKey(from, to);
      if (bandwidth === null || !grew('links', key) || this.onLink(from, to, 0)) continue;
      return `the link from "${from}" to "${to}" would have to carry ${Math.ceil(this.#loads.links.get(key) ?? 0)} bytes a second, and has room for ${Math.floor(bandwidth)}`;
    }
    for (const [peer, capacity] of this.#topology.capacities) {
      if (grew('peers', peer) && !this.onPeer(peer, 0))
        return `the peer "${peer}" would need ${this.#loads.peers.get(peer)?.toPrecision(3)} cores, and has ${capacity}`;
    }
    return undefined;
  }
}
