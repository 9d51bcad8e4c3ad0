import { randomUUID } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { MoreThan } from 'typeorm';
import {
  Refusal,
  type Explanation,
  type Page,
  type PageRequest,
  type QueryChoice,
  type Runnable,
  type SubscriptionInfo,
  type SubscriptionRequest,
} from '#control';
import { Log } from '#log';
import { datasetsOf, layoutOf, pluginsOf, printPlan, scansOf, type Query } from '#plan';
import { removeSubscription, type Sink } from '#planner';
import { Catalogue } from '../catalogue/catalogue.js';
import { StreamRow, SubscriptionRow } from '../catalogue/entities.js';
import { groupOfMember } from '../catalogue/groups.js';
import { withoutStream, type Group, type Snapshot } from '../catalogue/snapshot.js';
import { TopicsService } from '../catalogue/topics.service.js';
import { locateDatasets } from '../datasets/dataset-list.js';
import { PeerRegistry } from '../network/peer-registry.js';
import { PlacementService } from '../network/placement.service.js';
import { OptimizerSettings } from '../optimizer-settings.js';
import { exportPlan } from '../plans/export-plan.js';
import { labelsOf } from '../plugins/plugin-list.js';
import { ExplainService } from '../routing/explain.service.js';
import { RoutingService } from '../routing/routing.service.js';
import { extentsOf, routingOf, situationOf } from '../routing/situations.js';
import { findStream, infoOf, refuseIfRead } from '../streams/streams.service.js';
import { AdmissionService } from './admission.service.js';
import { fitting } from './plan-subscription.js';
import { RegistrationService } from './registration.service.js';
import { groupsBefore, StatusService } from './status.service.js';
import { checkWebhook } from './webhook.js';

/** A window that merges panes is shown as it runs. */
function planOf(query: Query, { remainder }: Sink): string[] {
  const lines = printPlan(query.plan);
  const last = remainder ? printPlan(remainder.plan).slice(1) : [];
  return [...lines.slice(0, lines.length - last.length), ...last];
}

export function findGroupOf(id: string, snapshot: Snapshot): Group {
  const group = groupOfMember(id, snapshot);
  if (!group) throw new Refusal(404, `There is no subscription "${id}".`);
  return group;
}

@Injectable()
export class SubscriptionsService {
  constructor(
    private readonly catalogue: Catalogue,
    private readonly topics: TopicsService,
    private readonly placement: PlacementService,
    private readonly routing: RoutingService,
    private readonly admission: AdmissionService,
    private readonly registration: RegistrationService,
    private readonly explainer: ExplainService,
    private readonly status: StatusService,
    private readonly peers: PeerRegistry,
    private readonly log: Log,
    private readonly settings: OptimizerSettings,
  ) {}

  async explain(request: SubscriptionRequest): Promise<Explanation> {
    const current = await this.catalogue.snapshot();
    const wish = await this.registration.preview(randomUUID(), request, current);
    const {
      id,
      queries,
      streams: [stream],
    } = wish;
    const { snapshot, routing, group } = await this.admission.plan(wish, current);
    const route = this.explainer.routeOf(id, routing, snapshot, stream);
    const peers = [...new Set([...route.flows.map(({ from }) => from), ...this.placement.preview(snapshot, group)])];
    return {
      stream: stream.name,
      plan: planOf(queries[0], routing.sinks.get(id) as Sink),
      peers,
      sharedWith: group.members.length,
      route,
    };
  }

  async explainRunning(id: string): Promise<Explanation> {
    const { plan, peers } = await this.get(id);
    const snapshot = await this.catalogue.snapshot();
    const { stream, members } = findGroupOf(id, snapshot);
    const route = this.explainer.routeOf(id, routingOf(snapshot, stream), snapshot, stream);
    return { stream: stream.name, plan, peers, sharedWith: members.length - 1, route };
  }

  async compile(choice: QueryChoice): Promise<Runnable> {
    const snapshot = await this.catalogue.snapshot();
    if ('subscription' in choice) findGroupOf(choice.subscription, snapshot);
    const {
      queries: [query],
    } = await ('query' in choice
      ? this.registration.compile(choice.query, snapshot)
      : this.#rowOf(choice.subscription));
    return {
      query,
      streams: scansOf(query.plan).map(({ stream }) => infoOf(findStream(stream, snapshot))),
      datasets: locateDatasets(datasetsOf(query), snapshot.datasets),
      plugins: pluginsOf([query]),
    };
  }

  async subscribe(id: string, request: SubscriptionRequest): Promise<SubscriptionInfo> {
    if (request.failureWebhook !== undefined)
      await checkWebhook(request.failureWebhook, this.settings.allowsPrivateTargets);
    await this.registration.add(id, request);
    await this.placement.reconcile();
    return this.get(id);
  }

  async get(id: string): Promise<SubscriptionInfo> {
    const snapshot = await this.catalogue.snapshot();
    const group = findGroupOf(id, snapshot);
    return this.#infoOf(await this.#rowOf(id), group, snapshot);
  }

  async exportPlan(id: string): Promise<string> {
    const { route } = await this.explainRunning(id);
    return exportPlan(await this.#rowOf(id), route, await this.catalogue.snapshot());
  }

  async list({ limit, after = '0' }: PageRequest): Promise<Page<SubscriptionInfo>> {
    if (!/^\d{1,9}$/.test(after)) throw new Refusal(400, '"after" must be the "next" of the page before.');
    const snapshot = await this.catalogue.snapshot();
    const rows = await this.catalogue.rows.find(SubscriptionRow, {
      where: { serial: MoreThan(Number(after)) },
      order: { serial: 'ASC' },
      take: limit + 1,
    });
    const page = fitting(rows.slice(0, limit));
    const items = page.flatMap((row) => {
      const group = snapshot.groups.get(row.groupId);
      return group ? [this.#infoOf(row, group, snapshot)] : [];
    });
    return { items, next: rows.length > page.length ? String(page.at(-1)?.serial) : undefined };
  }

  /** Flows and pipelines go with their last reader, and a stream with its producer. Only its plan can remove an operator. */
  unsubscribe(id: string, isForPlan = false): Promise<void> {
    return this.catalogue.exclusively(async (snapshot) => {
      const { stream } = findGroupOf(id, snapshot);
      const output = [...snapshot.streams.values()].find(({ producer }) => producer === id);
      const { request, results } = await this.#rowOf(id);
      if (output && !isForPlan && request.name === undefined)
        throw new Refusal(409, `The subscription ${id} is an operator of a plan. Remove the plan instead.`);
      if (output) refuseIfRead(output.name, snapshot);
      const before = routingOf(snapshot, stream);
      const extents = before.flows.size > 0 ? await extentsOf(this.log, stream) : [];
      await this.routing.apply(
        output ? withoutStream(snapshot, output.name) : snapshot,
        stream,
        removeSubscription(id, before, situationOf(snapshot, stream, extents)),
        {
          write: async (manager) => {
            await manager.delete(SubscriptionRow, { id });
            if (output) await manager.delete(StreamRow, { name: output.name });
            await this.topics.retire(manager, [results]);
          },
        },
      );
    });
  }

  async #rowOf(id: string): Promise<SubscriptionRow> {
    const row = await this.catalogue.rows.findOneBy(SubscriptionRow, { id });
    if (!row) throw new Refusal(404, `There is no subscription "${id}".`);
    return row;
  }

  #infoOf(row: SubscriptionRow, group: Group, snapshot: Snapshot): SubscriptionInfo {
    const { id, serial, request, starts, sides, results, succession, queries, sink } = row;
    const pipelines = [...groupsBefore(id, group, snapshot), group].flatMap((own) => own.pipelines);
    const peers = [...new Set(pipelines.flatMap(({ peer }) => peer ?? []))].filter((peer) => !this.peers.isLost(peer));
    const { name, topic } = group.stream;
    const plan = planOf(queries[0], sink);
    return {
      id,
      request,
      stream: name,
      source: topic,
      starts,
      sides,
      results,
      firstResult: succession?.firstResult ?? 0,
      serial,
      plan,
      peers,
      reused: sink.decision.isReusing,
      plugins: labelsOf(group.plugins, snapshot.plugins),
      layout: layoutOf(...queries),
      ...this.status.of(row, group, snapshot),
    };
  }
}
