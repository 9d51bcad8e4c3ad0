import type { Strategy } from '#plan';
import {
  addSubscription,
  CostModel,
  describeFlow,
  NO_ROUTING,
  removeSubscription,
  replan,
  Topology,
  type Routing,
  type PlanningContext,
} from '#planner';
import { compileQuery } from '#query';
import { photonStatistics } from '../../bench/photon-statistics.js';

export function finish(replanning: Generator<void, Routing>) {
  for (;;) {
    const step = replanning.next();
    if (step.done) return step.value;
  }
}

/** Made-up photons, published in large requests. */
export function photonCosts(itemsPerSecond = 100) {
  return new CostModel(photonStatistics(2000, itemsPerSecond));
}

/** The planner's decisions on a stream that enters at peer "a". A link is written as "ab". */
export class Planning {
  routing = NO_ROUTING;
  costs = photonCosts();
  now = 0;
  topology = new Topology();
  #ids = 0;

  constructor(bandwidths: Record<string, number | null>, capacities: Record<string, number> = {}) {
    this.relink(bandwidths, capacities);
  }

  relink(bandwidths: Record<string, number | null>, capacities: Record<string, number> = {}) {
    const links = Object.entries(bandwidths).map(([[from, to], bandwidth]) => ({ from, to, bandwidth }));
    this.topology = new Topology(links, new Map(Object.entries(capacities)));
  }

  add(id: string, peer: string, text: string, strategy: Strategy = 'cost-based') {
    const demand = { id, peer, strategy, query: compileQuery(text), starts: [this.now], isPinned: false };
    this.routing = addSubscription(demand, this.routing, this.#context);
    return this.routing.routeEnds.get(id)!;
  }

  remove(id: string) {
    this.routing = removeSubscription(id, this.routing, this.#context);
  }

  replan() {
    this.routing = finish(replan(this.routing, this.#context));
  }

  /** The flows that haven't stopped, each as "ab: content". */
  get flows() {
    return [...this.routing.flows.values()]
      .filter(({ stops }) => !stops)
      .map((flow) => `${flow.peer}${flow.to}: ${describeFlow(flow, this.routing, this.costs).content}`)
      .sort();
  }

  get #context(): PlanningContext {
    const otherLoads = { links: new Map(), peers: new Map() };
    return {
      streamPeer: 'a',
      now: [this.now],
      topology: this.topology,
      costs: this.costs,
      otherLoads,
      newId: () => `f${++this.#ids}`,
    };
  }
}
