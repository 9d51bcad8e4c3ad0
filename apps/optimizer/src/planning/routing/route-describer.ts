import { Injectable } from '@nestjs/common';
import type { Caller, FlowInfo, ListPage, PageRequest, RouteInfo } from '#control';
import { chainTo, describeFlow, inputOf, sharersOf, type Flow, type RouteEnd, type Routing } from '#planner';
import { viewOf } from '../../access/index.js';
import { pageOf } from '../../common/index.js';
import { costsOf, Metastore, publicIdOf, routingOf, TrafficMeter } from '../../store/index.js';
import type { Snapshot, StreamRow } from '../../store/index.js';

const SHARERS_MAX = 1000;

/** Describes routes and flows for users, with the estimates beside what was measured. */
@Injectable()
export class RouteDescriber {
  constructor(
    private readonly metastore: Metastore,
    private readonly meter: TrafficMeter,
  ) {}

  routeOf(id: string, routing: Routing, snapshot: Snapshot, stream: StreamRow): RouteInfo {
    const routeEnd = routing.routeEnds.get(id) as RouteEnd;
    const { strategy, isReusing, taken, alternatives, description, cost } = routeEnd.decision;
    const chain = chainTo(inputOf(routeEnd), routing.flows);
    const sharers = sharersOf(routeEnd, routing);
    const flows = chain.map((flow) => ({
      ...this.#infoOf(flow, routing, snapshot, stream),
      origin: taken[flow.id] ?? ('new' as const),
      sharedWith: sharers.get(flow.id)?.length ?? 0,
    }));
    const wider = [routeEnd, ...chain].flatMap(({ id: reader, within }) =>
      reader in taken ? [] : (routing.flows.get(within ?? '') ?? []),
    );
    return {
      strategy,
      reused: isReusing,
      choice: description,
      cost,
      flows,
      within: wider.map((flow) => this.#infoOf(flow, routing, snapshot, stream)),
      sharers: [...new Set([...sharers.values()].flat())]
        .slice(0, SHARERS_MAX)
        .map((sharer) => publicIdOf(sharer, snapshot)),
      alternatives,
    };
  }

  async listFlows(page: PageRequest, caller: Caller): Promise<ListPage<FlowInfo>> {
    const view = viewOf(await this.metastore.snapshot(), caller);
    const flows = [...view.streams.values()].flatMap((stream) =>
      [...routingOf(view, stream).flows].map(([id, flow]) => [id, { flow, stream }] as const),
    );
    return pageOf(flows, page, ({ flow, stream }) => this.#infoOf(flow, routingOf(view, stream), view, stream));
  }

  #infoOf(flow: Flow, routing: Routing, snapshot: Snapshot, stream: StreamRow): FlowInfo {
    return {
      ...describeFlow(flow, routing, costsOf(snapshot, stream)),
      stream: stream.name,
      ...this.meter.ofFlow(flow.id),
    };
  }
}
