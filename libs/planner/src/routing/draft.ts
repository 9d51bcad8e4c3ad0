import { covers, coversItems, unite } from '#containment';
import { isWholeStream, type InputRange, type Positions, type Sieve } from '#plan';
import type { TapRoute, FlowSpec } from './feeds.js';
import {
  chainTo,
  inputOf,
  samePositions,
  sieveOf,
  type Flow,
  type FlowReader,
  type Routing,
  type RouteEnd,
  type PlanningContext,
} from './routing.js';

/** A new segment costs a topic, so a flow is only narrowed to less than this share of its traffic. */
const NARROWING_SHARE = 0.95;

/** Removes the flows that no subscription reads in any of its input ranges, directly or through other flows. */
export function dropUnread(flows: Map<string, Flow>, routeEnds: ReadonlyMap<string, RouteEnd>): void {
  const read = new Set<string | null>();
  const visit = (reader: FlowReader | undefined): void => {
    for (const { flow } of reader?.legs ?? []) if (!read.has(flow) && read.add(flow)) visit(flows.get(flow ?? ''));
  };
  routeEnds.forEach(visit);
  for (const id of flows.keys()) if (!read.has(id)) flows.delete(id);
}

/** A routing that is being changed. Each change takes effect at the stream's end, so none affects earlier items. */
export class RoutingDraft {
  readonly flows: Map<string, Flow>;
  /** This map is replaced rather than changed, since a copy for each new subscription would take long. */
  routeEnds: ReadonlyMap<string, RouteEnd>;

  constructor(
    { flows, routeEnds }: Routing,
    private readonly context: PlanningContext,
  ) {
    this.flows = new Map(flows);
    this.routeEnds = routeEnds;
  }

  /** Widens and adds flows along a route. Returns the input ranges of a reader at its end that begins at `starts`. */
  connect({ flow: tap, widenings, way }: TapRoute, want: FlowSpec, starts: Positions): InputRange[] {
    const { now } = this.context;
    for (const flow of widenings) this.#resegment(flow, this.#unite(sieveOf(flow) as Sieve, want.sieve as Sieve));
    if (!tap || want.carries !== 'items' || samePositions(starts, now))
      return [{ flow: this.#extend(tap?.id ?? null, way, want, starts) }];
    // The shared flows may have been narrower in the past, so a replay gets its past items by flows of its own.
    const live = this.#extend(tap.id, way, want, now);
    const peers = [this.context.streamPeer, ...chainTo(live, this.flows).map(({ to }) => to)];
    return [{ flow: this.#extend(null, peers, { ...want, isShared: false }, starts, now), until: now }, { flow: live }];
  }

  /** Finds the narrowest flow from this peer and input that has all the items of `need`, if that saves any tests. */
  findWider(peer: string, input: string | null, need: Sieve): string | undefined {
    const { costs } = this.context;
    const share = (flow: Flow | undefined): number =>
      costs.selectivity.of([(flow && sieveOf(flow)) ?? { ...need, terms: [[]] }]);
    let best: string | undefined;
    let bestShare = share(this.flows.get(input ?? ''));
    for (const flow of this.flows.values()) {
      const sieve =
        flow.peer === peer && flow.isShared && !flow.stops && inputOf(flow) === input ? sieveOf(flow) : undefined;
      if (sieve && coversItems(sieve, need) && share(flow) < bestShare) {
        best = flow.id;
        bestShare = share(flow);
      }
    }
    return best;
  }

  /** Switches the readers of a flow to another flow, from the stream's end on. */
  redirect(from: string, to: string | null): void {
    const moved = <Moved extends FlowReader>(reader: Moved): Moved => ({
      ...reader,
      within: undefined,
      legs: [...reader.legs.slice(0, -1), { flow: from, until: this.context.now }, { flow: to }],
    });
    const routeEnds = new Map(this.routeEnds);
    for (const reader of this.#readersOf(from)) {
      if ('to' in reader) this.flows.set(reader.id, moved(reader));
      else routeEnds.set(reader.id, moved(reader));
    }
    this.routeEnds = routeEnds;
    this.release(from);
  }

  /** Stops or narrows a flow that has lost a reader, and likewise the flows that lead to it. */
  release(id: string | null): void {
    for (const flow of chainTo(id, this.flows).reverse()) {
      const readers = this.#readersOf(flow.id);
      const sieve = sieveOf(flow);
      if (readers.length === 0) this.flows.set(flow.id, { ...flow, stops: flow.stops ?? this.context.now });
      else if (sieve && flow.isShared) this.#narrow(flow, sieve, readers);
    }
  }

  finish(): Routing {
    return { flows: this.flows, routeEnds: this.routeEnds };
  }

  #readersOf(id: string): (Flow | RouteEnd)[] {
    const flows = [...this.flows.values()].filter(({ stops }) => !stops);
    return [...flows, ...this.routeEnds.values()].filter((reader) => inputOf(reader) === id);
  }

  #narrow(flow: Flow, sieve: Sieve, readers: readonly (Flow | RouteEnd)[]): void {
    const { costs } = this.context;
    const needs = readers.map((reader) =>
      'to' in reader ? (reader.head?.need ?? (sieveOf(reader) as Sieve)) : reader.need,
    );
    const limit = NARROWING_SHARE * costs.rateOf(sieve).bytes;
    if (costs.rateOfUnion(needs).bytes >= limit) return;
    const narrower = needs.reduce((a, b) => (covers(a, b) ? a : this.#unite(a, b)));
    if (costs.rateOf(narrower).bytes < limit) this.#resegment(flow, narrower);
  }

  #unite(a: Sieve, b: Sieve): Sieve {
    return unite(a, b, (term) => this.context.costs.selectivity.ofTerm(term));
  }

  #resegment(flow: Flow, sieve: Sieve): void {
    const { now, newId } = this.context;
    const earlier = flow.segments.filter(({ starts }) => !samePositions(starts, now));
    this.flows.set(flow.id, { ...flow, segments: [...earlier, { id: newId(), starts: now, sieve }] });
  }

  /** Adds a flow for each hop of the way, and returns the id of the last. */
  #extend(
    input: string | null,
    way: readonly string[],
    { carries, sieve, root, isShared }: FlowSpec,
    starts: Positions,
    stops?: Positions,
  ): string | null {
    const { newId } = this.context;
    return way.slice(1).reduce((flow: string | null, to, hop) => {
      const id = newId();
      const peer = way[hop];
      const within = isShared && sieve && !isWholeStream(sieve) ? this.findWider(peer, flow, sieve) : undefined;
      const segments = [{ id: newId(), starts, sieve }];
      this.flows.set(id, { id, peer, to, carries, root, isShared, stops, within, legs: [{ flow }], segments });
      return id;
    }, input);
  }
}
