import { Injectable } from '@nestjs/common';
import type { EntityManager } from 'typeorm';
import { Refusal, type SubscriptionRequest } from '#control';
import { Log } from '#log';
import type { Side } from '#pipeline';
import { datasetsOf, pluginsOf, usesOf } from '#plan';
import { addSubscription, NoRoom, type Routing, type Sink, type Trial } from '#planner';
import { StreamRow, SubscriptionRow } from '../catalogue/entities.js';
import { groupsOf, homeOf, sourceOf, topicIn } from '../catalogue/groups.js';
import type { Group, Snapshot } from '../catalogue/snapshot.js';
import { distinctNames } from '../datasets/dataset-list.js';
import { PeerRegistry } from '../network/peer-registry.js';
import { OptimizerSettings } from '../optimizer-settings.js';
import { RoutingService } from '../routing/routing.service.js';
import { extentsOf, routingOf, situationOf } from '../routing/situations.js';
import { StatisticsService } from '../routing/statistics.service.js';
import type { Compiled } from './plan-subscription.js';

const SUBSCRIPTIONS_MAX = 100_000;

/** What makes a subscription an operator of a plan. */
export interface Placing {
  /** The stream that its results are to be. */
  readonly output: string;
  /** The plan's own streams, which are read from their start. */
  readonly made: ReadonlySet<string>;
}

export interface Wish extends Compiled {
  readonly id: string;
  readonly request: SubscriptionRequest;
  readonly trial?: Trial;
  readonly placing?: Placing;
}

/** A subscription as it would be installed. */
interface Planned {
  readonly snapshot: Snapshot;
  readonly starts: number[];
  readonly routing: Routing;
  readonly group: Group;
}

/** Finds a new subscription its route and its pipelines. */
@Injectable()
export class AdmissionService {
  constructor(
    private readonly routing: RoutingService,
    private readonly statistics: StatisticsService,
    private readonly peers: PeerRegistry,
    private readonly log: Log,
    private readonly settings: OptimizerSettings,
  ) {}

  async plan(wish: Wish, current: Snapshot): Promise<Planned> {
    const { id, request, queries, streams, trial, placing } = wish;
    const [stream] = streams;
    if (request.peer !== undefined) this.peers.require(request.peer);
    const extents = await extentsOf(this.log, stream);
    const snapshot = await this.statistics.prepared(current, stream, extents);
    const starts = extents.map((extent) => extent[startOf(wish, stream)]);
    const requires = [...new Set(request.requires)].sort();
    const { peer = sourceOf(stream), strategy = 'cost-based', prefer } = request;
    const [query, fallback] = queries;
    const isPure = usesOf(query).every(({ signature }) => signature.pure);
    const isPinned = requires.length > 0 || queries.length > 1 || !isPure || placing !== undefined;
    const demand = {
      id,
      peer,
      starts,
      strategy,
      query,
      fallback,
      trial,
      prefer,
      isPinned,
      isPlaced: placing !== undefined,
    };
    try {
      const routing = addSubscription(demand, routingOf(snapshot, stream), situationOf(snapshot, stream, extents));
      const key = { home: homeOf(stream, (routing.sinks.get(id) as Sink).peer), requires, plugins: pluginsOf(queries) };
      return { snapshot, starts, routing, group: this.routing.groupFor(stream, groupsOf(snapshot, stream), key) };
    } catch (error) {
      throw error instanceof NoRoom
        ? new Refusal(409, `The network can't take this subscription: ${error.message}.`)
        : error;
    }
  }

  /** Call it while holding the catalogue. */
  async add(wish: Wish, snapshot: Snapshot): Promise<void> {
    if ([...snapshot.groups.values()].reduce((sum, { members }) => sum + members.length, 0) >= SUBSCRIPTIONS_MAX) {
      throw new Refusal(409, `The hub has its limit of ${SUBSCRIPTIONS_MAX} subscriptions.`);
    }
    const { id, request, queries, streams, placing } = wish;
    const { starts, routing, group } = await this.plan(wish, snapshot);
    const [stream, ...others] = streams;
    const sideOf = async (side: StreamRow): Promise<Side> => {
      const [extent] = await extentsOf(this.log, side);
      return { stream: side.name, source: side.topic, start: extent[startOf(wish, side)] };
    };
    const [results, { retention }] = [topicIn(group, `results.${id}`), this.settings];
    const row = {
      id,
      groupId: group.id,
      stream: stream.name,
      results,
      starts,
      sides: await Promise.all(others.map(sideOf)),
      request,
      queries,
      datasets: distinctNames(datasetsOf(...queries)),
      sink: routing.sinks.get(id),
      hasFallback: queries.length > 1,
      hasFailureWebhook: request.failureWebhook !== undefined,
      isStallReported: false,
    };
    const write = async (manager: EntityManager): Promise<void> => {
      await manager.save(SubscriptionRow, row);
      const settings = { peer: request.peer, partitions: 1, retention };
      if (placing) await manager.insert(StreamRow, { name: placing.output, topic: results, settings, producer: id });
    };
    await this.routing.apply(snapshot, stream, routing, {
      group,
      topics: [[results, { kind: 'records', partitions: 1, retention }]],
      write,
    });
  }
}

function startOf({ request, placing }: Wish, { name }: StreamRow): 'start' | 'end' {
  return request.from === 'start' || placing?.made.has(name) ? 'start' : 'end';
}
