import { randomUUID } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { MoreThan } from 'typeorm';
import {
  Refusal,
  type Explanation,
  type Page,
  type PageRequest,
  type SubscriptionDetail,
  type SubscriptionInfo,
  type SubscriptionRequest,
} from '#control';
import { Log } from '#log';
import { printPlan, type Query } from '#plan';
import { addSubscription, NoRoom, removeSubscription, type Routing, type Sink } from '#planner';
import { Catalogue } from '../catalogue/catalogue.js';
import { SubscriptionRow, type StreamRow } from '../catalogue/entities.js';
import { groupsOf, homeOf, sourceOf, topicIn } from '../catalogue/groups.js';
import type { Group, Snapshot } from '../catalogue/snapshot.js';
import { TopicsService } from '../catalogue/topics.service.js';
import { PeerRegistry } from '../network/peer-registry.js';
import { PlacementService } from '../network/placement.service.js';
import { OptimizerSettings } from '../optimizer-settings.js';
import { ExplainService } from '../routing/explain.service.js';
import { RoutingService } from '../routing/routing.service.js';
import { extentsOf, routingOf, situationOf } from '../routing/situations.js';
import { StatisticsService } from '../routing/statistics.service.js';
import { fitting, planSubscription } from './plan-subscription.js';
import { groupsBefore, StatusService } from './status.service.js';
import { checkWebhook } from './webhook.js';

const SUBSCRIPTIONS_MAX = 100_000;

/** A window that merges panes is shown as it runs. */
function planOf(query: Query, { remainder }: Sink): string[] {
  const lines = printPlan(query.plan);
  const last = remainder ? printPlan(remainder.plan).slice(1) : [];
  return [...lines.slice(0, lines.length - last.length), ...last];
}

/** A subscription as it would be installed. */
interface Planned {
  readonly snapshot: Snapshot;
  readonly stream: StreamRow;
  readonly queries: Query[];
  readonly starts: number[];
  readonly routing: Routing;
  readonly group: Group;
}

export function findGroupOf(id: string, { groups }: Snapshot): Group {
  const group = [...groups.values()].find(({ members }) => members.some((member) => member.id === id));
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
    private readonly statistics: StatisticsService,
    private readonly explainer: ExplainService,
    private readonly status: StatusService,
    private readonly peers: PeerRegistry,
    private readonly log: Log,
    private readonly settings: OptimizerSettings,
  ) {}

  async explain(request: SubscriptionRequest): Promise<Explanation> {
    const id = randomUUID();
    const { snapshot, stream, queries, routing, group } = await this.#plan(
      id,
      request,
      await this.catalogue.snapshot(),
    );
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

  async subscribe(id: string, request: SubscriptionRequest): Promise<SubscriptionDetail> {
    if (request.failureWebhook !== undefined)
      await checkWebhook(request.failureWebhook, this.settings.allowsPrivateTargets);
    await this.catalogue.exclusively(async (snapshot) => {
      if (!(await this.catalogue.rows.existsBy(SubscriptionRow, { id }))) await this.#add(id, request, snapshot);
    });
    await this.placement.reconcile();
    return this.get(id);
  }

  async get(id: string): Promise<SubscriptionDetail> {
    const snapshot = await this.catalogue.snapshot();
    const group = findGroupOf(id, snapshot);
    const row = await this.catalogue.rows.findOneBy(SubscriptionRow, { id });
    if (!row) throw new Refusal(404, `There is no subscription "${id}".`);
    return { ...this.#infoOf(row, group, snapshot), queries: row.queries };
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

  /** Flows and pipelines go with their last reader. */
  unsubscribe(id: string): Promise<void> {
    return this.catalogue.exclusively(async (snapshot) => {
      const { stream } = findGroupOf(id, snapshot);
      const before = routingOf(snapshot, stream);
      const extents = before.flows.size > 0 ? await extentsOf(this.log, stream) : [];
      await this.routing.apply(
        snapshot,
        stream,
        removeSubscription(id, before, situationOf(snapshot, stream, extents)),
        {
          write: async (manager) => {
            const { results } = await manager.findOneByOrFail(SubscriptionRow, { id });
            await manager.delete(SubscriptionRow, { id });
            await this.topics.retire(manager, [results]);
          },
        },
      );
    });
  }

  async #plan(id: string, request: SubscriptionRequest, current: Snapshot): Promise<Planned> {
    if (request.peer !== undefined) this.peers.require(request.peer);
    const { queries, stream } = planSubscription(request, current);
    const extents = await extentsOf(this.log, stream);
    const snapshot = await this.statistics.prepared(current, stream, extents);
    const starts = extents.map(({ start, end }) => (request.from === 'start' ? start : end));
    const requires = [...new Set(request.requires)].sort();
    const { peer = sourceOf(stream), strategy = 'cost-based' } = request;
    const [query, fallback] = queries;
    const demand = { id, peer, starts, strategy, query, fallback, isPinned: requires.length > 0 || queries.length > 1 };
    try {
      const routing = addSubscription(demand, routingOf(snapshot, stream), situationOf(snapshot, stream, extents));
      const home = homeOf(stream, (routing.sinks.get(id) as Sink).peer);
      return {
        snapshot,
        stream,
        queries,
        starts,
        routing,
        group: this.routing.groupFor(stream, groupsOf(snapshot, stream), { home, requires }),
      };
    } catch (error) {
      throw error instanceof NoRoom
        ? new Refusal(409, `The network can't take this subscription: ${error.message}.`)
        : error;
    }
  }

  async #add(id: string, request: SubscriptionRequest, snapshot: Snapshot): Promise<void> {
    if ([...snapshot.groups.values()].reduce((sum, { members }) => sum + members.length, 0) >= SUBSCRIPTIONS_MAX) {
      throw new Refusal(409, `The hub has its limit of ${SUBSCRIPTIONS_MAX} subscriptions.`);
    }
    const { stream, queries, starts, routing, group } = await this.#plan(id, request, snapshot);
    const results = topicIn(group, `results.${id}`);
    const flags = {
      hasFallback: queries.length > 1,
      hasFailureWebhook: request.failureWebhook !== undefined,
      isStallReported: false,
    };
    const row = {
      id,
      groupId: group.id,
      stream: stream.name,
      results,
      starts,
      request,
      queries,
      sink: routing.sinks.get(id),
      ...flags,
    };
    await this.routing.apply(snapshot, stream, routing, {
      group,
      topics: [[results, { kind: 'records', partitions: 1, retention: this.settings.retention }]],
      write: (manager) => manager.save(SubscriptionRow, row),
    });
  }

  #infoOf(row: SubscriptionRow, group: Group, snapshot: Snapshot): SubscriptionInfo {
    const { id, request, starts, results, queries, sink } = row;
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
      results,
      plan,
      peers,
      reused: sink.decision.isReusing,
      ...this.status.of(row, group, snapshot),
    };
  }
}
