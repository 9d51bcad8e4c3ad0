import { randomUUID } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { In, MoreThan, type EntityManager } from 'typeorm';
import {
  Refusal,
  type Explanation,
  type Page,
  type PageRequest,
  type SubscriptionDetail,
  type SubscriptionInfo,
  type SubscriptionRequest,
} from '#control';
import { Log, type TopicSpec } from '#log';
import type { Member } from '#pipeline';
import { printPlan } from '#plan';
import { Catalogue } from '../catalogue/catalogue.js';
import { GroupRow, PipelineRow, SubscriptionRow, type StreamRow } from '../catalogue/entities.js';
import type { Group, Snapshot } from '../catalogue/snapshot.js';
import { TopicsService } from '../catalogue/topics.service.js';
import { PeerRegistry } from '../network/peer-registry.js';
import { PlacementService } from '../network/placement.service.js';
import { OptimizerSettings } from '../optimizer-settings.js';
import { PLAN_BYTES_MAX, planSubscription } from './plan-subscription.js';
import { StatusService } from './status.service.js';
import { checkWebhook } from './webhook.js';

const SUBSCRIPTIONS_MAX = 100_000;

function requirementsOf({ requires = [] }: SubscriptionRequest): string[] {
  return [...new Set(requires)].sort();
}

function findGroup({ groups }: Snapshot, stream: StreamRow, requires: readonly string[]): Group | undefined {
  return [...groups.values()].find((group) => group.stream === stream && group.requires.join() === requires.join());
}

/** A pipeline for each partition, and a merger if there are several. None has a peer yet. */
function draftGroup(stream: StreamRow, requires: string[]): Group {
  const { partitions, peer = null } = stream.settings;
  const id = randomUUID();
  const draft = (partition: number | null): PipelineRow => {
    const preferredPeer = partitions === 1 || partition === null ? peer : null;
    return {
      id: `checkpoint.${id}.${partition ?? 'merge'}`,
      groupId: id,
      partition,
      peer: null,
      preferredPeer,
      generation: 0,
      isFallback: false,
    };
  };
  const pipelines = [
    ...Array.from({ length: partitions }, (_, partition) => draft(partition)),
    ...(partitions > 1 ? [draft(null)] : []),
  ];
  return { id, stream, requires, exchange: partitions > 1 ? `exchange.${id}` : null, pipelines, members: [] };
}

async function insertGroup(
  manager: EntityManager,
  { id, stream, requires, exchange, pipelines }: Group,
): Promise<void> {
  await manager.insert(GroupRow, { id, stream: stream.name, requires, exchange });
  await manager.insert(PipelineRow, [...pipelines]);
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
    private readonly status: StatusService,
    private readonly peers: PeerRegistry,
    private readonly log: Log,
    private readonly settings: OptimizerSettings,
  ) {}

  async explain(request: SubscriptionRequest): Promise<Explanation> {
    const snapshot = await this.catalogue.snapshot();
    const { queries, stream } = planSubscription(request, snapshot);
    const requires = requirementsOf(request);
    const group = findGroup(snapshot, stream, requires) ?? draftGroup(stream, requires);
    return {
      stream: stream.name,
      plan: printPlan(queries[0].plan),
      peers: this.placement.preview(snapshot, group),
      sharedWith: group.members.length,
    };
  }

  async subscribe(id: string, request: SubscriptionRequest): Promise<SubscriptionDetail> {
    if (request.peer !== undefined) this.peers.require(request.peer);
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
    return { ...this.#infoOf(row, group), queries: row.queries };
  }

  async list({ limit, after = '0' }: PageRequest): Promise<Page<SubscriptionInfo>> {
    if (!/^\d{1,9}$/.test(after)) throw new Refusal(400, '"after" must be the "next" of the page before.');
    const { groups } = await this.catalogue.snapshot();
    const rows = await this.catalogue.rows.find(SubscriptionRow, {
      where: { serial: MoreThan(Number(after)) },
      order: { serial: 'ASC' },
      take: limit + 1,
    });
    const page = fitting(rows.slice(0, limit));
    const items = page.flatMap((row) => {
      const group = groups.get(row.groupId);
      return group ? [this.#infoOf(row, group)] : [];
    });
    return { items, next: rows.length > page.length ? String(page.at(-1)?.serial) : undefined };
  }

  /** The last subscription of a group takes its pipelines with it. */
  unsubscribe(id: string): Promise<void> {
    return this.catalogue.exclusively((snapshot) => {
      const group = findGroupOf(id, snapshot);
      return this.catalogue.change(async (manager) => {
        const { results } = await manager.findOneByOrFail(SubscriptionRow, { id });
        const isLast = group.members.length === 1;
        await manager.delete(SubscriptionRow, { id });
        if (isLast) await manager.delete(GroupRow, { id: group.id });
        await this.topics.retire(manager, [results, ...(isLast ? this.#topicsOf(group).keys() : [])]);
      });
    });
  }

  async members(ids: readonly string[]): Promise<(Member | null)[]> {
    const rows = new Map(
      (await this.catalogue.rows.findBy(SubscriptionRow, { id: In(ids) })).map((row) => [row.id, row]),
    );
    const toMember = ({ id, serial, results, starts, queries: [query, fallback] }: SubscriptionRow): Member => ({
      id,
      serial,
      results,
      starts,
      query,
      fallback,
    });
    return fitting(ids.map((id) => rows.get(id)).map((row) => (row ? toMember(row) : null)));
  }

  async #add(id: string, request: SubscriptionRequest, snapshot: Snapshot): Promise<void> {
    if ([...snapshot.groups.values()].reduce((sum, { members }) => sum + members.length, 0) >= SUBSCRIPTIONS_MAX) {
      throw new Refusal(409, `The hub has its limit of ${SUBSCRIPTIONS_MAX} subscriptions.`);
    }
    const { queries, stream } = planSubscription(request, snapshot);
    const known = findGroup(snapshot, stream, requirementsOf(request));
    const group = known ?? draftGroup(stream, requirementsOf(request));
    const extents = await Promise.all(
      Array.from({ length: stream.settings.partitions }, (_, partition) =>
        this.log.extent({ topic: stream.topic, partition }),
      ),
    );
    const starts = extents.map(({ start, end }) => (request.from === 'start' ? start : end));
    const results = `results.${id}`;
    const topics = known ? new Map<string, TopicSpec>() : this.#topicsOf(group);
    topics.set(results, { kind: 'records', partitions: 1, retention: this.settings.retention });
    await this.topics.create(topics, async (manager) => {
      if (!known) await insertGroup(manager, group);
      const flags = {
        hasFallback: queries.length > 1,
        hasFailureWebhook: request.failureWebhook !== undefined,
        isStallReported: false,
      };
      await manager.save(SubscriptionRow, { id, groupId: group.id, results, starts, request, queries, ...flags });
    });
  }

  #topicsOf({ pipelines, exchange, stream }: Group): Map<string, TopicSpec> {
    const topics = new Map<string, TopicSpec>(pipelines.map(({ id }) => [id, { kind: 'checkpoint' }]));
    return exchange === null
      ? topics
      : topics.set(exchange, {
          kind: 'records',
          partitions: stream.settings.partitions,
          retention: this.settings.retention,
        });
  }

  #infoOf(row: SubscriptionRow, group: Group): SubscriptionInfo {
    const { id, request, starts, results, queries } = row;
    const peers = [...new Set(group.pipelines.flatMap(({ peer }) => peer ?? []))].filter(
      (peer) => !this.peers.isLost(peer),
    );
    const { name, topic } = group.stream;
    return {
      id,
      request,
      stream: name,
      source: topic,
      starts,
      results,
      plan: printPlan(queries[0].plan),
      peers,
      ...this.status.of(row, group),
    };
  }
}

/** The first entries, as many as one message can carry. */
function fitting<Entry>(entries: readonly Entry[]): Entry[] {
  let size = 0;
  return entries.filter((entry, index) => (size += JSON.stringify(entry).length) <= PLAN_BYTES_MAX || index === 0);
}
