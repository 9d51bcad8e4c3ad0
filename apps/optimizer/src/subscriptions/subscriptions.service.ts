import { randomUUID } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { MoreThan } from 'typeorm';
import {
  isAdmin,
  Refusal,
  type Caller,
  type Delivery,
  type Explanation,
  type Page,
  type PageRequest,
  type QueryChoice,
  type Runnable,
  type SubscriptionEdit,
  type SubscriptionInfo,
  type SubscriptionRequest,
} from '#control';
import { datasetsOf, pluginsOf, printPlan, scansOf, usesOf } from '#plan';
import { removeSubscription, type Routing, type RouteEnd } from '#planner';
import type { Progress } from '#records';
import { viewOf } from '../access/view.js';
import { Metastore } from '../store/metastore.js';
import { StreamRow, SubscriptionRow } from '../store/entities.js';
import { groupOfMember, rowIdOf } from '../store/groups.js';
import { PreparationService } from '../store/preparation.service.js';
import { withoutStream, type Snapshot } from '../store/snapshot.js';
import { TopicsService } from '../store/topics.service.js';
import { checkDelivery, checkHost } from '../connectors/checks.js';
import { deleteDeliveries } from '../connectors/connector-rows.js';
import { DeliveriesService } from '../connectors/deliveries.service.js';
import { locateDatasets, requireDataset } from '../datasets/dataset-list.js';
import { PeerRegistry } from '../network/peer-registry.js';
import { PlacementService } from '../network/placement.service.js';
import { OptimizerSettings } from '../optimizer-settings.js';
import { fitting } from '../pages.js';
import { exportPlan } from '../plans/export-plan.js';
import { findStored, labelsOf } from '../plugins/plugin-list.js';
import { ExplainService } from '../routing/explain.service.js';
import { RoutingService } from '../routing/routing.service.js';
import { routingOf, situationOf } from '../routing/situations.js';
import { findStream, infoOf, refuseIfRead } from '../streams/find-stream.js';
import { AdmissionService } from './admission.service.js';
import { findGroupOf, findRow, identityWith, outputOf, type ListedRow } from './find-subscription.js';
import { loadSummaries, summaryOf, type QuerySummary } from './query-summaries.js';
import { HaltsService } from './halts.service.js';
import { RegistrationService } from './registration.service.js';
import { ResultRetentionService } from './result-retention.service.js';
import { groupsBefore, StatusService } from './status.service.js';

/** A window that merges panes is shown as it runs. */
function planOf(lines: readonly string[], { remainder }: RouteEnd): string[] {
  const last = remainder ? printPlan(remainder.plan).slice(1) : [];
  return [...lines.slice(0, lines.length - last.length), ...last];
}

function sinkOf(id: string, snapshot: Snapshot): RouteEnd {
  return routingOf(snapshot, findGroupOf(id, snapshot).stream).sinks.get(id) as RouteEnd;
}

function withoutSink({ flows, sinks }: Routing, id: string): Routing {
  const remaining = new Map(sinks);
  remaining.delete(id);
  return { flows, sinks: remaining };
}

function refuseIfOperator(row: SubscriptionRow, snapshot: Snapshot, advice: string): void {
  if (row.request.name === undefined && outputOf(row, snapshot))
    throw new Refusal(409, `The subscription ${row.id} is an operator of a plan. ${advice}`);
}

@Injectable()
export class SubscriptionsService {
  constructor(
    private readonly metastore: Metastore,
    private readonly topics: TopicsService,
    private readonly placement: PlacementService,
    private readonly routing: RoutingService,
    private readonly admission: AdmissionService,
    private readonly registration: RegistrationService,
    private readonly resultRetention: ResultRetentionService,
    private readonly explainer: ExplainService,
    private readonly status: StatusService,
    private readonly halts: HaltsService,
    private readonly deliveries: DeliveriesService,
    private readonly peers: PeerRegistry,
    private readonly preparations: PreparationService,
    private readonly settings: OptimizerSettings,
  ) {}

  async explain(request: SubscriptionRequest, caller: Caller): Promise<Explanation> {
    const [wish, view] = await this.registration.preview(randomUUID(), request, caller);
    const {
      id,
      queries,
      streams: [stream],
    } = wish;
    const { snapshot, routing, group } = await this.preparations.run((preparation) =>
      this.admission.plan(wish, view, preparation),
    );
    const route = this.explainer.routeOf(id, routing, snapshot, stream);
    const peers = [...new Set([...route.flows.map(({ from }) => from), ...this.placement.preview(snapshot, group)])];
    return {
      stream: stream.name,
      plan: planOf(printPlan(queries[0].plan), routing.sinks.get(id) as RouteEnd),
      peers,
      sharedWith: group.members.length,
      route,
    };
  }

  async explainRunning(id: string, caller: Caller): Promise<Explanation> {
    const { plan, peers } = await this.get(id, caller);
    const snapshot = await this.metastore.seenBy(caller);
    const { stream, members } = findGroupOf(id, snapshot);
    const route = this.explainer.routeOf(rowIdOf(id, snapshot), routingOf(snapshot, stream), snapshot, stream);
    return { stream: stream.name, plan, peers, sharedWith: members.length - 1, route };
  }

  async compile(choice: QueryChoice, caller: Caller): Promise<Runnable> {
    const snapshot = await this.metastore.seenBy(caller);
    const {
      queries: [query],
    } = await ('query' in choice
      ? this.registration.compile(choice.query, snapshot, caller)
      : findRow(choice.subscription, snapshot, this.metastore.rows));
    // A subscription's owner may have lost what its query names.
    for (const { plugin } of usesOf(query)) findStored(plugin, snapshot.plugins);
    for (const dataset of datasetsOf(query)) requireDataset(dataset, snapshot.datasets);
    return {
      query,
      streams: scansOf(query.plan).map(({ stream }) => infoOf(findStream(stream, snapshot), snapshot)),
      datasets: locateDatasets(datasetsOf(query), snapshot.datasets),
      plugins: pluginsOf([query]),
    };
  }

  async subscribe(
    id: string,
    request: SubscriptionRequest,
    deliver: readonly Delivery[],
    caller: Caller,
  ): Promise<SubscriptionInfo> {
    if (request.failureWebhook !== undefined)
      await checkHost('failureWebhook', new URL(request.failureWebhook).hostname, this.settings);
    for (const delivery of deliver) await checkDelivery(delivery, this.settings);
    await this.registration.add(id, request, deliver, caller);
    await this.placement.reconcile();
    return this.get(id, caller);
  }

  /** A new query takes over at the very item where the old one stops. */
  async edit(
    id: string,
    edit: string,
    { query, retention }: SubscriptionEdit,
    caller: Caller,
  ): Promise<SubscriptionInfo> {
    const snapshot = await this.metastore.snapshot();
    const row = await findRow(id, viewOf(snapshot, caller), this.metastore.rows);
    refuseIfOperator(row, snapshot, 'Change the plan instead.');
    if (query !== undefined && !groupOfMember(edit, snapshot)) await this.registration.edit(row, edit, query, caller);
    // After the query, which may be refused.
    if (retention) await this.resultRetention.change(id, retention, caller);
    await this.placement.reconcile();
    return this.get(id, caller);
  }

  /** Its deliveries pause with it. Resuming also has one that has failed try again. */
  async pause(id: string, isPaused: boolean, caller: Caller): Promise<SubscriptionInfo> {
    const rowId = await this.metastore.exclusively(async (snapshot) => {
      const row = await findRow(id, viewOf(snapshot, caller), this.metastore.rows);
      if (row.isPaused !== isPaused)
        await this.metastore.change((manager) => manager.update(SubscriptionRow, { id: row.id }, { isPaused }), {
          members: snapshot.members.with([{ ...row, isPaused }]),
        });
      return row.id;
    });
    if (isPaused) await this.halts.awaitPause(rowId);
    else await this.#retry(rowId, id);
    return this.get(id, caller);
  }

  async get(id: string, caller: Caller): Promise<SubscriptionInfo> {
    const snapshot = await this.metastore.snapshot();
    const view = viewOf(snapshot, caller);
    const row = await findRow(id, view, this.metastore.rows);
    return this.#infoOf(row, summaryOf(sinkOf(row.id, snapshot), row.queries), snapshot, view);
  }

  async failedAmong(ids: readonly string[]): Promise<[id: string, last: Progress][]> {
    return this.status.failedAmong(ids, await this.metastore.snapshot());
  }

  async exportPlan(id: string, caller: Caller): Promise<string> {
    const { route } = await this.explainRunning(id, caller);
    const view = await this.metastore.seenBy(caller);
    return exportPlan(await findRow(id, view, this.metastore.rows), route, view);
  }

  async list({ limit, after = '0' }: PageRequest, caller: Caller): Promise<Page<SubscriptionInfo>> {
    if (!/^\d{1,9}$/.test(after)) throw new Refusal(400, '"after" must be the "next" of the page before.');
    const snapshot = await this.metastore.snapshot();
    const view = viewOf(snapshot, caller);
    const { rows: manager } = this.metastore;
    const columns = manager.getRepository(SubscriptionRow).metadata.columns.map(({ propertyName }) => propertyName);
    const rows: ListedRow[] = await manager.find(SubscriptionRow, {
      select: { ...Object.fromEntries(columns.map((name) => [name, true])), queries: false, sink: false },
      where: { serial: MoreThan(Number(after)), ...(!isAdmin(caller) && { owner: caller.owner }) },
      order: { serial: 'ASC' },
      take: limit + 1,
    });
    const page = rows.slice(0, limit);
    const known = page.filter(({ id }) => view.members.has(id));
    const summaries = await loadSummaries(
      known.map(({ id }) => sinkOf(id, snapshot)),
      manager,
    );
    const shown = known.filter(({ id }) => summaries.get(id));
    const items = fitting(shown.map((row) => this.#infoOf(row, summaries.get(row.id) as QuerySummary, snapshot, view)));
    const last = items.length < shown.length ? shown[items.length - 1] : page.at(-1);
    return { items, next: last === rows.at(-1) ? undefined : String(last?.serial) };
  }

  /** Flows and pipelines go with their last reader, and a stream with its producer. Only its plan can remove an operator. */
  unsubscribe(publicId: string, caller: Caller, isForPlan = false): Promise<void> {
    return this.preparations.exclusively(async (snapshot, preparation) => {
      const view = viewOf(snapshot, caller);
      const row = await findRow(publicId, view, this.metastore.rows);
      const { id, results } = row;
      const { stream } = findGroupOf(publicId, snapshot);
      const output = outputOf(row, snapshot);
      if (!isForPlan) refuseIfOperator(row, snapshot, 'Remove the plan instead.');
      if (output) refuseIfRead(output.name, snapshot, view);
      const before = routingOf(snapshot, stream);
      // Without flows nothing depends on the stream's end, so its brokers need not be up.
      const after =
        before.flows.size > 0
          ? removeSubscription(id, before, situationOf(snapshot, stream, preparation))
          : withoutSink(before, id);
      await this.routing.apply(
        { ...(output ? withoutStream(snapshot, output.name) : snapshot), members: snapshot.members.without(id) },
        this.routing.prepare(snapshot, stream, after, preparation),
        {
          write: async (manager) => {
            await manager.delete(SubscriptionRow, { id });
            if (output) await manager.delete(StreamRow, { name: output.name });
            const left = await deleteDeliveries(manager, snapshot.deliveries.of(row.origin?.id ?? id));
            await this.topics.retire(manager, [results, ...left]);
          },
        },
      );
    });
  }

  async #retry(rowId: string, id: string): Promise<void> {
    const failures = this.status.failuresOf(rowId, await this.metastore.snapshot());
    if (failures.length > 0) await this.halts.retry(failures, id);
  }

  /** Its state is as it is, and its route as the caller may know it. */
  #infoOf(row: ListedRow, summary: QuerySummary, snapshot: Snapshot, view: Snapshot): SubscriptionInfo {
    const { id, request, starts, sides, results, origin } = row;
    const identity = identityWith(row, summary.layout);
    const group = findGroupOf(id, snapshot);
    const sink = sinkOf(id, view);
    const pipelines = [...groupsBefore(id, group, view), group].flatMap((own) => own.pipelines);
    const peers = [...new Set(pipelines.flatMap(({ peer }) => peer ?? []))].filter((peer) => !this.peers.isLost(peer));
    const { name, topic } = group.stream;
    const plan = planOf(summary.plan, sink);
    return {
      ...identity,
      owner: row.owner ?? undefined,
      isShutOut: snapshot.shutOut.get(id)?.hasLostStream ?? false,
      request,
      stream: name,
      source: topic,
      starts,
      sides,
      results,
      retention: this.resultRetention.of(row),
      plan,
      peers,
      reused: sink.decision.isReusing,
      plugins: labelsOf(group.plugins, snapshot.plugins),
      earlier: origin?.progress,
      deliveries: this.deliveries.infosOf(identity.id, snapshot),
      ...this.status.of(row, group, snapshot),
    };
  }
}
