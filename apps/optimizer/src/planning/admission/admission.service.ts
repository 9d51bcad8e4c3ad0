import { Injectable } from '@nestjs/common';
import type { EntityManager } from 'typeorm';
import { Refusal, type Delivery } from '#control';
import type { Extent, TopicSpec } from '#log';
import { datasetsOf, pluginsOf, scansOf, usesOf, withFiniteInput, type Query } from '#plan';
import { addSubscription, NoRoom, removeSubscription, type RouteEnd, type Routing } from '#planner';
import type { SideInput } from '#runtime';
import { requireQuota, ResultQuotaService, usesPrivate } from '../../access/index.js';
import {
  distinctDatasets,
  groupsOf,
  homeOf,
  PeerRegistry,
  publicIdOf,
  routingOf,
  saveDeliveries,
  streamPeerOf,
  StreamRow,
  SubscriptionRow,
  topicIn,
} from '../../store/index.js';
import type { PipelineGroup, Preparation, Snapshot } from '../../store/index.js';
import type { NewSubscription } from '../compiling/new-subscription.js';
import { RoutingService, type RoutingChange } from '../routing/routing.service.js';
import { situationOf } from '../routing/situations.js';
import { StatisticsService } from '../statistics/statistics.service.js';
import { DeliveryAdmissionService } from './delivery-admission.service.js';
import { checkInheritedNames, checkNames } from './delivery-names.js';
import { ResultRetentionService, resultsSpecOf } from './result-retention.service.js';
import { inheritedStarts, originAfter, requireSamePlace, successionOf } from './succession.js';

const SUBSCRIPTIONS_MAX = 100_000;

/** A subscription as it would be installed. */
interface PlannedSubscription {
  readonly snapshot: Snapshot;
  readonly starts: number[];
  readonly sides: SideInput[];
  /** The subscription's queries, with the stored items that they replay marked as finite input. */
  readonly queries: Query[];
  readonly routing: Routing;
  readonly group: PipelineGroup;
}

/** A subscription that is ready to be stored. */
export interface Admission {
  /** The snapshot with this subscription, its route, group and deliveries, which is enough to plan the next one. */
  readonly after: Snapshot;
  readonly change: RoutingChange;
  readonly row: Omit<SubscriptionRow, 'serial'>;
  /** The new topics of its results and deliveries. */
  readonly topics: readonly [string, TopicSpec][];
  /** The new topics of its route and group. */
  readonly routeTopics: readonly [string, TopicSpec][];
  /** Writes the other rows that come and go with its own. */
  readonly write: (manager: EntityManager) => Promise<void>;
}

/** Finds a new subscription its route and its pipelines. */
@Injectable()
export class AdmissionService {
  constructor(
    private readonly routing: RoutingService,
    private readonly resultQuota: ResultQuotaService,
    private readonly statistics: StatisticsService,
    private readonly deliveries: DeliveryAdmissionService,
    private readonly peers: PeerRegistry,
    private readonly resultRetention: ResultRetentionService,
  ) {}

  plan(candidate: NewSubscription, current: Snapshot, preparation: Preparation): PlannedSubscription {
    const { id, request, streams, trial, planOperator, predecessor } = candidate;
    const [stream, ...others] = streams;
    if (request.peer !== undefined) this.peers.require(request.peer);
    const extentsByScan = preparation.extentsOf(streams);
    const snapshot = this.statistics.prepared(current, stream, preparation);
    const startsByScan = extentsByScan.map((own, scan) => startsOf(candidate, scan, own));
    const [starts] = startsByScan;
    const sides = others.map(({ name, topic }, i) => ({ stream: name, source: topic, start: startsByScan[i + 1][0] }));
    const replayEnds = extentsByScan.map((own, scan) => replayEndsOf(startsByScan[scan], own));
    const queries = candidate.queries.map((own) => withFiniteInput(own, replayEnds));
    const requires = [...new Set(request.requires)].sort();
    const { peer = predecessor?.row.routeEnd.peer ?? streamPeerOf(stream), strategy = 'cost-based', prefer } = request;
    const [query, fallback] = queries;
    const isPure = usesOf(query).every(({ signature }) => signature.pure);
    const isPinned =
      requires.length > 0 || queries.length > 1 || streams.length > 1 || !isPure || planOperator !== undefined;
    const plugins = pluginsOf(queries);
    const owner = plugins.length > 0 ? ownerOf(candidate) : null;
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
      isPlaced: planOperator !== undefined,
    };
    const before = routingOf(snapshot, stream);
    const situation = situationOf(snapshot, stream, preparation);
    try {
      const remaining = predecessor ? removeSubscription(predecessor.row.id, before, situation) : before;
      const routing = addSubscription(demand, remaining, situation);
      const key = { home: homeOf(stream, (routing.routeEnds.get(id) as RouteEnd).peer), requires, plugins, owner };
      const group = this.routing.groupFor(stream, groupsOf(snapshot, stream), key, preparation);
      return { snapshot, starts, sides, queries, routing, group };
    } catch (error) {
      throw error instanceof NoRoom
        ? new Refusal(409, `The network can't take this subscription: ${error.message}.`)
        : error;
    }
  }

  /** Checks and plans a subscription. Call it under the lock, have the topics created, and then call `store`. */
  admit(candidate: NewSubscription, snapshot: Snapshot, preparation: Preparation): Admission {
    if (snapshot.members.size >= SUBSCRIPTIONS_MAX)
      throw new Refusal(409, `The hub has its limit of ${SUBSCRIPTIONS_MAX} subscriptions.`);
    const { id, request, streams, planOperator, predecessor, edited, eventType } = candidate;
    const { deliver = new Map<string, Delivery>() } = candidate;
    requireQuota(candidate.caller, 'subscriptions', predecessor ? 0 : 1, snapshot);
    if (!predecessor) this.resultQuota.requireRoom(candidate.caller, snapshot);
    requireQuota(candidate.caller, 'deliveries', deliver.size, snapshot);
    const { starts, sides, queries, routing, group } = this.plan(candidate, snapshot, preparation);
    const [stream] = streams;
    const results = predecessor?.row.results ?? topicIn(group, `results.${id}`);
    const retention = this.resultRetention.of(predecessor?.row, request.retention);
    const routeEnd = routing.routeEnds.get(id) as RouteEnd;
    if (predecessor) requireSamePlace(predecessor.row, routeEnd.peer, group, snapshot);
    const origin = predecessor && edited ? originAfter(predecessor) : null;
    const succession = predecessor ? successionOf(predecessor, origin) : null;
    const inherited = predecessor ? snapshot.deliveries.of(publicIdOf(predecessor.row.id, snapshot)) : [];
    if (inherited.length > 0 && deliver.size > 0)
      throw new Refusal(409, `The deliveries of "${request.name}" go on with the new query. Leave "deliver" out.`);
    for (const delivery of deliver.values()) checkNames(delivery, queries, snapshot);
    for (const delivery of inherited) checkInheritedNames(delivery, queries, snapshot);
    const deliveries = this.deliveries.prepare(
      {
        id,
        name: request.name,
        owner: ownerOf(candidate),
        group,
        peer: routeEnd.peer,
        start: succession?.firstResult ?? 0,
      },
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
      owner: ownerOf(candidate),
      isPaused: snapshot.members.get(edited?.id ?? '')?.isPaused ?? false,
      isOverQuota: snapshot.members.get(predecessor?.row.id ?? '')?.isOverQuota ?? false,
      request,
      queries,
      datasets: distinctDatasets(datasetsOf(...queries)),
      routeEnd,
      hasFallback: queries.length > 1,
      hasFailureWebhook: request.failureWebhook !== undefined,
      stallId: null,
      isStallReported: false,
    };
    const write = async (manager: EntityManager): Promise<void> => {
      if (predecessor) await manager.delete(SubscriptionRow, { id: predecessor.row.id });
      if (predecessor) await this.resultRetention.order(manager, predecessor.row, retention);
      await deliveries.write(manager);
      const handedOver = inherited.map((own) => ({ ...own, subscription: origin?.id ?? id }));
      await saveDeliveries(manager, handedOver);
      const name = planOperator?.output ?? request.name;
      if (name === undefined) return;
      const kept = snapshot.streams.get(name)?.settings ?? {
        partitions: 1,
        owner: row.owner ?? undefined,
        private: request.private || usesPrivate(candidate, snapshot) || undefined,
      };
      const settings = { ...kept, retention, peer: routeEnd.peer || undefined, eventType };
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
      routeTopics: this.routing.diffOf(snapshot, change).created,
      topics: predecessor ? deliveries.topics : [[results, resultsSpecOf(retention)], ...deliveries.topics],
      write,
    };
  }

  /**
   * Stores admissions in one transaction. They must have the same first stream, and each must have been planned on the
   * `after` of the one before it.
   */
  async store(admissions: readonly Admission[], before: Snapshot): Promise<void> {
    const last = admissions.at(-1);
    if (!last) return;
    const { stream } = last.change;
    const earlier = before.streams.get(stream.name)?.soleSubscriber ?? null;
    const rows = admissions.map(({ row }) => row);
    const owners = new Set(rows.map(({ owner }) => owner));
    if (routingOf(before, stream).routeEnds.size > 0) owners.add(earlier);
    const soleSubscriber = owners.size === 1 ? last.row.owner : null;
    await this.routing.apply({ ...before, members: last.after.members }, last.change, {
      topics: admissions.flatMap(({ topics }) => topics),
      write: async (manager) => {
        await manager.insert<object>(SubscriptionRow, rows);
        if (soleSubscriber !== earlier) await manager.update(StreamRow, { name: stream.name }, { soleSubscriber });
        for (const { write } of admissions) await write(manager);
      },
    });
  }
}

/** The owner of the new row. An admin's edit leaves a subscription with its owner. */
function ownerOf({ caller, predecessor }: NewSubscription): string | null {
  return predecessor ? predecessor.row.owner : (caller.owner ?? null);
}

/** Where a scan's replay of stored items ends in each partition, or undefined if it replays none. */
function replayEndsOf(starts: readonly number[], extents: readonly Extent[]): number[] | undefined {
  const ends = extents.map(({ end }) => end);
  return ends.some((end, partition) => end > starts[partition]) ? ends : undefined;
}

/** Where one of the query's scans begins, by partition. */
function startsOf(
  { request, queries, streams, planOperator, predecessor }: NewSubscription,
  scan: number,
  extents: readonly Extent[],
): number[] {
  if (scansOf(queries[0].plan)[scan].steers) return extents.map(({ start }) => start);
  const inherited = predecessor && inheritedStarts(predecessor, streams, scan);
  if (inherited) return [...inherited];
  const isReplay = request.from === 'start' || planOperator?.made.has(streams[scan].name);
  return extents.map(({ start, end }) => (isReplay ? start : end));
}
