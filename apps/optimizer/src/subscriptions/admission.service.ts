import { Injectable } from '@nestjs/common';
import type { EntityManager } from 'typeorm';
import { Refusal, type Caller, type Delivery, type SubscriptionRequest } from '#control';
import type { Extent, TopicSpec } from '#log';
import type { Side } from '#runtime';
import { datasetsOf, pluginsOf, scansOf, usesOf, withFiniteInput, type Query } from '#plan';
import { addSubscription, NoRoom, removeSubscription, type Routing, type RouteEnd, type Trial } from '#planner';
import { usesPrivate } from '../access/privacy.js';
import { requireQuota } from '../access/quotas.js';
import { ResultQuotaService } from '../access/result-quota.service.js';
import { saveDeliveries } from '../store/deliveries.js';
import { StreamRow, SubscriptionRow } from '../store/entities.js';
import { groupsOf, homeOf, publicIdOf, sourceOf, topicIn } from '../store/groups.js';
import type { Preparation } from '../store/preparation.js';
import type { Group, Snapshot } from '../store/snapshot.js';
import { DeliveriesService } from '../connectors/deliveries.service.js';
import { checkInheritedNames, checkNames } from '../connectors/delivery-names.js';
import { distinctNames } from '../datasets/dataset-list.js';
import { PeerRegistry } from '../network/peer-registry.js';
import { RoutingService, type RoutingChange } from '../routing/routing.service.js';
import { routingOf, situationOf } from '../routing/situations.js';
import { StatisticsService } from '../routing/statistics.service.js';
import type { Compiled } from './plan-subscription.js';
import { ResultRetentionService, resultsSpecOf } from './result-retention.service.js';
import { inheritedStarts, originAfter, requireSamePlace, successionOf, type Predecessor } from './succession.js';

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
  readonly caller: Caller;
  readonly request: SubscriptionRequest;
  readonly trial?: Trial;
  readonly placing?: Placing;
  readonly predecessor?: Predecessor;
  /** The predecessor, if the new row is to go on as that subscription. */
  readonly edited?: SubscriptionRow;
  /** By their new ids. */
  readonly deliver?: ReadonlyMap<string, Delivery>;
  readonly eventType?: string;
}

/** A subscription as it would be installed. */
interface Planned {
  readonly snapshot: Snapshot;
  readonly starts: number[];
  readonly sides: Side[];
  /** The wish's queries, with the stored items that they replay marked as finite input. */
  readonly queries: Query[];
  readonly routing: Routing;
  readonly group: Group;
}

/** A subscription that is ready to be stored. */
export interface Admission {
  /** The catalogue with its route, its group, its deliveries and itself, which is enough to plan the next one. */
  readonly after: Snapshot;
  readonly change: RoutingChange;
  readonly row: Omit<SubscriptionRow, 'serial'>;
  /** Those of its results and deliveries. */
  readonly topics: readonly [string, TopicSpec][];
  /** The new ones of its route and group. */
  readonly routeTopics: readonly [string, TopicSpec][];
  /** Writes what comes and goes with its row. */
  readonly write: (manager: EntityManager) => Promise<void>;
}

/** Finds a new subscription its route and its pipelines. */
@Injectable()
export class AdmissionService {
  constructor(
    private readonly routing: RoutingService,
    private readonly resultQuota: ResultQuotaService,
    private readonly statistics: StatisticsService,
    private readonly deliveries: DeliveriesService,
    private readonly peers: PeerRegistry,
    private readonly resultRetention: ResultRetentionService,
  ) {}

  plan(wish: Wish, current: Snapshot, preparation: Preparation): Planned {
    const { id, request, streams, trial, placing, predecessor } = wish;
    const [stream, ...others] = streams;
    if (request.peer !== undefined) this.peers.require(request.peer);
    const extentsByScan = preparation.extentsOf(streams);
    const snapshot = this.statistics.prepared(current, stream, preparation);
    const startsByScan = extentsByScan.map((own, scan) => startsOf(wish, scan, own));
    const [starts] = startsByScan;
    const sides = others.map(({ name, topic }, i) => ({ stream: name, source: topic, start: startsByScan[i + 1][0] }));
    const replayEnds = extentsByScan.map((own, scan) => replayEndsOf(startsByScan[scan], own));
    const queries = wish.queries.map((own) => withFiniteInput(own, replayEnds));
    const requires = [...new Set(request.requires)].sort();
    const { peer = predecessor?.row.sink.peer ?? sourceOf(stream), strategy = 'cost-based', prefer } = request;
    const [query, fallback] = queries;
    const isPure = usesOf(query).every(({ signature }) => signature.pure);
    const isPinned =
      requires.length > 0 || queries.length > 1 || streams.length > 1 || !isPure || placing !== undefined;
    const plugins = pluginsOf(queries);
    const owner = plugins.length > 0 ? ownerOf(wish) : null;
    const demand = {
      id,
      peer,
      starts,
      strategy,
      query,
      fallback,
      trial,
      prefer,
      owner: owner ?? undefined,
      isPinned,
      isPlaced: placing !== undefined,
    };
    const before = routingOf(snapshot, stream);
    const situation = situationOf(snapshot, stream, preparation);
    try {
      const remaining = predecessor ? removeSubscription(predecessor.row.id, before, situation) : before;
      const routing = addSubscription(demand, remaining, situation);
      const key = { home: homeOf(stream, (routing.sinks.get(id) as RouteEnd).peer), requires, plugins, owner };
      const group = this.routing.groupFor(stream, groupsOf(snapshot, stream), key, preparation);
      return { snapshot, starts, sides, queries, routing, group };
    } catch (error) {
      throw error instanceof NoRoom
        ? new Refusal(409, `The network can't take this subscription: ${error.message}.`)
        : error;
    }
  }

  /** While holding the catalogue, call it, have its topics created, and call `store`. */
  admit(wish: Wish, snapshot: Snapshot, preparation: Preparation): Admission {
    if (snapshot.members.size >= SUBSCRIPTIONS_MAX)
      throw new Refusal(409, `The hub has its limit of ${SUBSCRIPTIONS_MAX} subscriptions.`);
    const {
      id,
      request,
      streams,
      placing,
      predecessor,
      edited,
      deliver = new Map<string, Delivery>(),
      eventType,
    } = wish;
    requireQuota(wish.caller, 'subscriptions', predecessor ? 0 : 1, snapshot);
    if (!predecessor) this.resultQuota.requireRoom(wish.caller, snapshot);
    requireQuota(wish.caller, 'deliveries', deliver.size, snapshot);
    const { starts, sides, queries, routing, group } = this.plan(wish, snapshot, preparation);
    const [stream] = streams;
    const results = predecessor?.row.results ?? topicIn(group, `results.${id}`);
    const retention = this.resultRetention.of(predecessor?.row, request.retention);
    const sink = routing.sinks.get(id) as RouteEnd;
    if (predecessor) requireSamePlace(predecessor.row, sink.peer, group, snapshot);
    const origin = predecessor && edited ? originAfter(predecessor) : null;
    const succession = predecessor ? successionOf(predecessor, origin) : null;
    const inherited = predecessor ? snapshot.deliveries.of(publicIdOf(predecessor.row.id, snapshot)) : [];
    if (inherited.length > 0 && deliver.size > 0)
      throw new Refusal(409, `The deliveries of "${request.name}" go on with the new query. Leave "deliver" out.`);
    for (const delivery of deliver.values()) checkNames(delivery, queries, snapshot);
    for (const delivery of inherited) checkInheritedNames(delivery, queries, snapshot);
    const deliveries = this.deliveries.prepare(
      { id, name: request.name, owner: ownerOf(wish), group, peer: sink.peer, start: succession?.firstResult ?? 0 },
      deliver,
      snapshot,
      preparation,
    );
    const row = {
      id,
      groupId: group.id,
      stream: stream.name,
      results,
      starts,
      sides,
      succession,
      retention,
      origin,
      owner: ownerOf(wish),
      isPaused: snapshot.members.get(edited?.id ?? '')?.isPaused ?? false,
      isOverQuota: snapshot.members.get(predecessor?.row.id ?? '')?.isOverQuota ?? false,
      request,
      queries,
      datasets: distinctNames(datasetsOf(...queries)),
      sink,
      hasFallback: queries.length > 1,
      hasFailureWebhook: request.failureWebhook !== undefined,
      stallId: null,
      isStallReported: false,
    };
    const write = async (manager: EntityManager): Promise<void> => {
      if (predecessor) await manager.delete(SubscriptionRow, { id: predecessor.row.id });
      if (predecessor) await this.resultRetention.order(manager, predecessor.row, retention);
      await deliveries.write(manager);
      await saveDeliveries(
        manager,
        inherited.map((own) => ({ ...own, subscription: origin?.id ?? id })),
      );
      const name = placing?.output ?? request.name;
      if (name === undefined) return;
      const kept = snapshot.streams.get(name)?.settings ?? {
        partitions: 1,
        owner: row.owner ?? undefined,
        private: request.private || usesPrivate(wish, snapshot) || undefined,
      };
      const settings = { ...kept, retention, peer: sink.peer || undefined, eventType };
      await manager.save(StreamRow, { name, topic: results, settings, producer: id });
    };
    const members = snapshot.members.without(predecessor?.row.id).with([row]);
    const joined = { ...group, members: members.ofGroup(group.id) };
    const change = this.routing.draft(snapshot, stream, routing, preparation, joined);
    return {
      after: {
        ...deliveries.after,
        routings: new Map(snapshot.routings).set(stream.name, routing),
        groups: new Map([...snapshot.groups, ...change.groups.map((own) => [own.id, own] as const)]),
        members,
      },
      change,
      row,
      routeTopics: this.routing.differenceOf(snapshot, change).created,
      topics: predecessor ? deliveries.topics : [[results, resultsSpecOf(retention)], ...deliveries.topics],
      write,
    };
  }

  /** In one transaction. They must have the same first stream, and each be admitted after the one before it. */
  async store(admissions: readonly Admission[], before: Snapshot): Promise<void> {
    const last = admissions.at(-1);
    if (!last) return;
    const { stream } = last.change;
    const earlier = before.streams.get(stream.name)?.soleSubscriber ?? null;
    const owners = new Set(admissions.map(({ row }) => row.owner));
    if (routingOf(before, stream).sinks.size > 0) owners.add(earlier);
    const soleSubscriber = owners.size === 1 ? last.row.owner : null;
    await this.routing.apply({ ...before, members: last.after.members }, last.change, {
      topics: admissions.flatMap(({ topics }) => topics),
      write: async (manager) => {
        await manager.insert<object>(
          SubscriptionRow,
          admissions.map(({ row }) => row),
        );
        if (soleSubscriber !== earlier) await manager.update(StreamRow, { name: stream.name }, { soleSubscriber });
        for (const { write } of admissions) await write(manager);
      },
    });
  }
}

/** An admin's edit leaves a subscription with its owner. */
function ownerOf({ caller, predecessor }: Wish): string | null {
  return predecessor ? predecessor.row.owner : (caller.owner ?? null);
}

/** Where the stored items end that a scan reads first, by partition; undefined if there are none. */
function replayEndsOf(starts: readonly number[], extents: readonly Extent[]): number[] | undefined {
  const ends = extents.map(({ end }) => end);
  return ends.some((end, partition) => end > starts[partition]) ? ends : undefined;
}

/** Where one of the query's scans begins, by partition. */
function startsOf(
  { request, queries, streams, placing, predecessor }: Wish,
  scan: number,
  extents: readonly Extent[],
): number[] {
  if (scansOf(queries[0].plan)[scan].steers) return extents.map(({ start }) => start);
  const inherited = predecessor && inheritedStarts(predecessor, streams, scan);
  if (inherited) return [...inherited];
  const isReplay = request.from === 'start' || placing?.made.has(streams[scan].name);
  return extents.map(({ start, end }) => (isReplay ? start : end));
}
