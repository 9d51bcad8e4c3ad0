import { Injectable } from '@nestjs/common';
import type { Caller, FlowInfo, Page, PageRequest, RouteInfo } from '#control';
import { chainTo, describeFlow, inputOf, sharersOf, type Flow, type Routing, type RouteEnd } from '#planner';
import { Metastore } from '../store/metastore.js';
import type { StreamRow } from '../store/entities.js';
import { publicIdOf } from '../store/groups.js';
import type { Snapshot } from '../store/snapshot.js';
import { TrafficMeter } from '../network/traffic-meter.js';
import { pageOf } from '../pages.js';
import { costsOf, routingOf } from './situations.js';

const SHARERS_MAX = 1000;

/** Routes and flows for people, with the estimates beside what was metered. */
@Injectable()
export class ExplainService {
  constructor(
    private readonly metastore: Metastore,
    private readonly meter: TrafficMeter,
  ) {}

  routeOf(id: string, routing: Routing, snapshot: Snapshot, stream: StreamRow): RouteInfo {
    const sink = routing.sinks.get(id) as RouteEnd;
    const { strategy, isReusing, taken, alternatives, description, cost } = sink.decision;
    const chain = chainTo(inputOf(sink), routing.flows);
    const sharers = sharersOf(sink, routing);
    const flows = chain.map((flow) => ({
      ...this.#infoOf(flow, routing, snapshot, stream),
      origin: taken[flow.id] ?? ('new' as const),
      sharedWith: sharers.get(flow.id)?.length ?? 0,
    }));
    const wider = [sink, ...chain].flatMap(({ id: reader, within }) =>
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

  async listFlows(page: PageRequest, caller: Caller): Promise<Page<FlowInfo>> {
    const view = await this.metastore.seenBy(caller);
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
