import { Injectable } from '@nestjs/common';
import type { Caller, Explanation, QueryChoice, RunnableQuery, SubscriptionRequest } from '#control';
import { datasetsOf, pluginsOf, printPlan, scansOf, usesOf } from '#plan';
import type { RouteEnd } from '#planner';
import { findStream, streamInfoOf, viewOf } from '../../access/index.js';
import { AdmissionService, RouteDescriber, SubscriptionCompiler } from '../../planning/index.js';
import { PlacementService } from '../../scheduling/index.js';
import {
  findGroupOf,
  findSubscriptionRow,
  locateDatasets,
  Metastore,
  PreparationService,
  requireDataset,
  requirePlugin,
  routingOf,
  rowIdOf,
} from '../../store/index.js';
import { exportPlan } from './export-plan.js';
import { planOf, SubscriptionReader } from './subscription-reader.js';

/** Shows how a query runs or would run. It stores nothing. */
@Injectable()
export class ExplainService {
  constructor(
    private readonly metastore: Metastore,
    private readonly preparations: PreparationService,
    private readonly compiler: SubscriptionCompiler,
    private readonly admission: AdmissionService,
    private readonly routes: RouteDescriber,
    private readonly placement: PlacementService,
    private readonly reader: SubscriptionReader,
  ) {}

  async explain(request: SubscriptionRequest, caller: Caller): Promise<Explanation> {
    const [candidate, view] = await this.compiler.preview(request, caller);
    const { id, queries } = candidate;
    const [stream] = candidate.streams;
    const { snapshot, routing, group } = await this.preparations.run((preparation) =>
      this.admission.plan(candidate, view, preparation),
    );
    const route = this.routes.routeOf(id, routing, snapshot, stream);
    const peers = [...new Set([...route.flows.map(({ from }) => from), ...this.placement.preview(snapshot, group)])];
    const plan = planOf(printPlan(queries[0].plan), routing.routeEnds.get(id) as RouteEnd);
    return { stream: stream.name, plan, peers, sharedWith: group.members.length, route };
  }

  async explainRunning(id: string, caller: Caller): Promise<Explanation> {
    const { plan, peers } = await this.reader.get(id, caller);
    const snapshot = viewOf(await this.metastore.snapshot(), caller);
    const { stream, members } = findGroupOf(id, snapshot);
    const route = this.routes.routeOf(rowIdOf(id, snapshot), routingOf(snapshot, stream), snapshot, stream);
    return { stream: stream.name, plan, peers, sharedWith: members.length - 1, route };
  }

  async compile(choice: QueryChoice, caller: Caller): Promise<RunnableQuery> {
    const snapshot = viewOf(await this.metastore.snapshot(), caller);
    const { queries } = await ('query' in choice
      ? this.compiler.compile(choice.query, snapshot, caller)
      : findSubscriptionRow(choice.subscription, snapshot, this.metastore.rows));
    const [query] = queries;
    // A subscription's owner may have lost access to what its query names.
    for (const { plugin } of usesOf(query)) requirePlugin(plugin, snapshot.plugins);
    for (const dataset of datasetsOf(query)) requireDataset(dataset, snapshot.datasets);
    return {
      query,
      streams: scansOf(query.plan).map(({ stream }) => streamInfoOf(findStream(stream, snapshot), snapshot)),
      datasets: locateDatasets(datasetsOf(query), snapshot.datasets),
      plugins: pluginsOf([query]),
    };
  }

  async exportPlan(id: string, caller: Caller): Promise<string> {
    const { route } = await this.explainRunning(id, caller);
    const view = viewOf(await this.metastore.snapshot(), caller);
    return exportPlan(await findSubscriptionRow(id, view, this.metastore.rows), route, view);
  }
}
