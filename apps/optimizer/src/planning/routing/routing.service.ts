import { setImmediate } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { In, type EntityManager } from 'typeorm';
import type { Retention } from '#common';
import { splitSite, type TopicSpec } from '#log';
import { collect, hasLeftovers, replan, type Routing, type TopicOf } from '#planner';
import { OptimizerSettings } from '../../common/index.js';
import {
  advanceHorizon,
  draftGroup,
  findGroup,
  FlowRow,
  GroupRow,
  groupsOf,
  groupTopicsOf,
  insertGroup,
  keyOfFlow,
  membersIn,
  Metastore,
  PeerRegistry,
  PreparationService,
  ReportCache,
  routingOf,
  segmentTopics,
  SubscriptionRow,
  textOfKey,
  TopicsService,
} from '../../store/index.js';
import type { GroupKey, PipelineGroup, Preparation, Snapshot, StreamRow } from '../../store/index.js';
import { situationOf } from './situations.js';

/** A stream's new routing, with all the groups that run it. */
export interface RoutingChange {
  readonly stream: StreamRow;
  readonly routing: Routing;
  readonly groups: readonly PipelineGroup[];
}

/** The topics and rows that are written in one transaction with a routing. */
interface AccompanyingWrites {
  readonly topics?: readonly [string, TopicSpec][];
  readonly write?: (manager: EntityManager) => Promise<unknown>;
}

/** The groups and topics that come and go with a change. */
interface RoutingDiff {
  readonly added: readonly PipelineGroup[];
  readonly dropped: readonly PipelineGroup[];
  readonly created: readonly [string, TopicSpec][];
  readonly retired: readonly string[];
}

function without(groups: readonly PipelineGroup[], others: readonly PipelineGroup[]): PipelineGroup[] {
  const ids = new Set(others.map(({ id }) => id));
  return groups.filter(({ id }) => !ids.has(id));
}

function topicsOfFlows({ flows }: Routing, topicOf: TopicOf): Set<string> {
  return new Set([...flows.values()].flatMap((flow) => flow.segments.map((segment) => topicOf(flow, segment))));
}

/** Stores the planner's decisions in the metastore, with the pipelines and topics that they need. */
@Injectable()
export class RoutingService {
  constructor(
    private readonly metastore: Metastore,
    private readonly topics: TopicsService,
    private readonly peers: PeerRegistry,
    private readonly reports: ReportCache,
    private readonly preparations: PreparationService,
    private readonly settings: OptimizerSettings,
  ) {}

  /** Finds the group with this key among the stream's `groups`, or else drafts a new one. */
  groupFor(
    stream: StreamRow,
    groups: readonly PipelineGroup[],
    key: GroupKey,
    preparation: Preparation,
  ): PipelineGroup {
    const known = findGroup(groups, key);
    if (known) return known;
    const site = key.home === null ? splitSite(stream.topic).site : this.peers.siteOf(key.home);
    return draftGroup(preparation.groupIdFor(stream, textOfKey(key)), stream, key, site);
  }

  /** Finds or drafts the groups that a routing needs. `joined` is the group of a new subscription. */
  draft(
    snapshot: Snapshot,
    stream: StreamRow,
    routing: Routing,
    preparation: Preparation,
    joined?: PipelineGroup,
  ): RoutingChange {
    const known = groupsOf(snapshot, stream);
    const groups = known.filter(
      ({ id, members }) => id !== joined?.id && members.some((own) => routing.routeEnds.has(own.id)),
    );
    if (joined) groups.push(joined);
    const keys = [...routing.flows.values()].map((flow) => keyOfFlow(stream, flow));
    for (const key of new Map(keys.map((own) => [textOfKey(own), own])).values())
      if (!findGroup(groups, key)) groups.push(this.groupFor(stream, known, key, preparation));
    for (const dropped of without(known, groups)) preparation.forgetGroup(stream, textOfKey(dropped));
    return { stream, routing, groups };
  }

  /** Drafts a change, and has its topics created. */
  prepare(snapshot: Snapshot, stream: StreamRow, routing: Routing, preparation: Preparation): RoutingChange {
    const change = this.draft(snapshot, stream, routing, preparation);
    preparation.requireTopics(this.diffOf(snapshot, change).created);
    return change;
  }

  diffOf(snapshot: Snapshot, { stream, routing, groups }: RoutingChange): RoutingDiff {
    const known = groupsOf(snapshot, stream);
    const added = without(groups, known);
    const dropped = without(known, groups);
    const oldTopics = topicsOfFlows(routingOf(snapshot, stream), segmentTopics(stream, known));
    const newTopics = topicsOfFlows(routing, segmentTopics(stream, groups));
    const { partitions } = stream.settings;
    const retention = this.#retentionOfFlows(stream);
    const created = [
      ...added.flatMap((own) => groupTopicsOf(own, this.settings.retention)),
      ...[...newTopics]
        .filter((topic) => !oldTopics.has(topic))
        .map((topic): [string, TopicSpec] => [topic, { kind: 'records', partitions, retention }]),
    ];
    const retired = [
      ...[...oldTopics].filter((topic) => !newTopics.has(topic)),
      ...dropped.flatMap((own) => groupTopicsOf(own, retention).map(([topic]) => topic)),
    ];
    return { added, dropped, created, retired };
  }

  /**
   * Stores a change in one transaction. Call it under the lock, once the topics have been created. The snapshot's
   * `members` must already be as they will be afterwards.
   */
  async apply(
    snapshot: Snapshot,
    change: RoutingChange,
    { topics = [], write }: AccompanyingWrites = {},
  ): Promise<void> {
    const { stream, routing: after } = change;
    const before = routingOf(snapshot, stream);
    if (after === before) return;
    const { added, dropped, created, retired } = this.diffOf(snapshot, change);
    const writeAll = async (manager: EntityManager): Promise<void> => {
      for (const own of added) await insertGroup(manager, own);
      await write?.(manager);
      await this.#writeChanges(manager, stream, before, after);
      if (dropped.length > 0) await manager.delete(GroupRow, { id: In(dropped.map(({ id }) => id)) });
      await this.topics.retire(manager, retired);
    };
    await this.topics.commit(new Map([...topics, ...created]), writeAll, {
      routings: new Map(snapshot.routings).set(stream.name, after),
      statistics: snapshot.statistics,
      members: snapshot.members,
    });
  }

  /** The stream's routing, adapted to the statistics and the topology in `snapshot`. */
  async replanned(snapshot: Snapshot, stream: StreamRow, preparation: Preparation): Promise<Routing> {
    const routing = routingOf(snapshot, stream);
    if (routing.flows.size === 0) return routing;
    const steps = replan(routing, situationOf(snapshot, stream, preparation));
    for (let step = steps.next(); ; step = steps.next()) {
      if (step.done) return step.value;
      await setImmediate();
    }
  }

  /** Removes the flows and segments that all their readers have left behind. */
  async collect(): Promise<void> {
    for (const [name, routing] of (await this.metastore.snapshot()).routings) {
      if (!hasLeftovers(routing)) continue;
      await this.preparations.exclusively(async (snapshot, preparation) => {
        const stream = snapshot.streams.get(name);
        if (!stream) return;
        await this.apply(snapshot, this.prepare(snapshot, stream, this.#collected(snapshot, stream), preparation));
      });
    }
  }

  /** No quota counts flows, so a named stream's flows keep at most the hub's default, whatever its owner asks. */
  #retentionOfFlows({ producer, settings: { retention } }: StreamRow): Retention {
    if (producer === null) return retention;
    const { seconds, bytes } = this.settings.retention;
    return { seconds: Math.min(retention.seconds, seconds), bytes: Math.min(retention.bytes, bytes) };
  }

  #collected(snapshot: Snapshot, stream: StreamRow): Routing {
    const places = new Map<string, { group: PipelineGroup; starts: readonly number[] }>();
    for (const group of groupsOf(snapshot, stream))
      for (const { id, starts } of membersIn(group)) places.set(id, { group, starts });
    return collect(routingOf(snapshot, stream), stream.settings.partitions, (id, partition) => {
      const place = places.get(id);
      const progress = place && this.reports.progress(place.group.pipelines[partition].id, id);
      return progress && (progress.isEnded ? Infinity : place.starts[partition] + progress.seen + progress.expired);
    });
  }

  async #writeChanges(manager: EntityManager, stream: StreamRow, before: Routing, after: Routing): Promise<void> {
    const gone = [...before.flows.keys()].filter((id) => !after.flows.has(id));
    const changed = [...after.flows.values()].filter((flow) => before.flows.get(flow.id) !== flow);
    if (gone.length > 0) await manager.delete(FlowRow, { id: In(gone) });
    for (const definition of changed)
      await manager.save(FlowRow, { id: definition.id, stream: stream.name, definition });
    // With a new horizon, a pipeline can tell a list of members that is older than its segments.
    if (changed.length > 0) await advanceHorizon(manager);
    // The end of a route changes only with the flows that it reads.
    if (before.flows.size === 0) return;
    for (const routeEnd of after.routeEnds.values()) {
      if ((before.routeEnds.get(routeEnd.id) ?? routeEnd) !== routeEnd)
        await manager.save(SubscriptionRow, { id: routeEnd.id, routeEnd });
    }
  }
}
