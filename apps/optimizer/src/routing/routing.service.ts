import { setImmediate } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { In, type EntityManager } from 'typeorm';
import type { Retention } from '#common';
import { splitSite, type TopicSpec } from '#log';
import { collect, hasLeftovers, replan, type Routing, type TopicOf } from '#planner';
import { PeerRegistry } from '../network/peer-registry.js';
import { ReportBoard } from '../network/report-board.js';
import { OptimizerSettings } from '../optimizer-settings.js';
import { FlowRow, GroupRow, SubscriptionRow, type StreamRow } from '../store/entities.js';
import {
  draftGroup,
  findGroup,
  groupsOf,
  insertGroup,
  keyOfFlow,
  segmentTopics,
  textOfKey,
  topicsOf,
  type GroupKey,
} from '../store/groups.js';
import { Metastore } from '../store/metastore.js';
import type { Preparation } from '../store/preparation.js';
import { PreparationService } from '../store/preparation.service.js';
import type { Group, Snapshot } from '../store/snapshot.js';
import { TopicsService } from '../store/topics.service.js';
import { routingOf, situationOf } from './situations.js';

/** A stream's new routing, with all the groups that run it. */
export interface RoutingChange {
  readonly stream: StreamRow;
  readonly routing: Routing;
  readonly groups: readonly Group[];
}

/** What changes together with a routing. */
interface Along {
  readonly topics?: readonly [string, TopicSpec][];
  readonly write?: (manager: EntityManager) => Promise<unknown>;
}

/** The groups and topics that come and go with a change. */
interface Difference {
  readonly added: readonly Group[];
  readonly dropped: readonly Group[];
  readonly created: readonly [string, TopicSpec][];
  readonly retired: readonly string[];
}

function without(groups: readonly Group[], others: readonly Group[]): Group[] {
  const ids = new Set(others.map(({ id }) => id));
  return groups.filter(({ id }) => !ids.has(id));
}

function topicsOfFlows({ flows }: Routing, topicOf: TopicOf): Set<string> {
  return new Set([...flows.values()].flatMap((flow) => flow.segments.map((segment) => topicOf(flow, segment))));
}

/** Puts the planner's decisions into the catalogue, with the pipelines and topics that they need. */
@Injectable()
export class RoutingService {
  constructor(
    private readonly metastore: Metastore,
    private readonly topics: TopicsService,
    private readonly peers: PeerRegistry,
    private readonly board: ReportBoard,
    private readonly preparations: PreparationService,
    private readonly settings: OptimizerSettings,
  ) {}

  /** One of the stream's `groups`, or a draft of it. */
  groupFor(stream: StreamRow, groups: readonly Group[], key: GroupKey, preparation: Preparation): Group {
    const known = findGroup(groups, key);
    if (known) return known;
    const site = key.home === null ? splitSite(stream.topic).site : this.peers.siteOf(key.home);
    return draftGroup(preparation.groupIdFor(stream, textOfKey(key)), stream, key, site);
  }

  /** Finds the groups for a routing. `joined` is that of a new subscription. */
  draft(
    snapshot: Snapshot,
    stream: StreamRow,
    routing: Routing,
    preparation: Preparation,
    joined?: Group,
  ): RoutingChange {
    const known = groupsOf(snapshot, stream);
    const groups = known.filter(
      ({ id, members }) => id !== joined?.id && members.some((own) => routing.sinks.has(own.id)),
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
    preparation.requireTopics(this.differenceOf(snapshot, change).created);
    return change;
  }

  differenceOf(snapshot: Snapshot, { stream, routing, groups }: RoutingChange): Difference {
    const known = groupsOf(snapshot, stream);
    const added = without(groups, known);
    const dropped = without(known, groups);
    const oldTopics = topicsOfFlows(routingOf(snapshot, stream), segmentTopics(stream, known));
    const newTopics = topicsOfFlows(routing, segmentTopics(stream, groups));
    const { partitions } = stream.settings;
    const retention = this.#retentionOfFlows(stream);
    const created = [
      ...added.flatMap((own) => topicsOf(own, this.settings.retention)),
      ...[...newTopics]
        .filter((topic) => !oldTopics.has(topic))
        .map((topic): [string, TopicSpec] => [topic, { kind: 'records', partitions, retention }]),
    ];
    const retired = [
      ...[...oldTopics].filter((topic) => !newTopics.has(topic)),
      ...dropped.flatMap((own) => topicsOf(own, retention).map(([topic]) => topic)),
    ];
    return { added, dropped, created, retired };
  }

  /**
   * One transaction. Call it while holding the catalogue, once the topics have been created. The snapshot's `members`
   * must be as they are afterwards.
   */
  async apply(snapshot: Snapshot, change: RoutingChange, { topics = [], write }: Along = {}): Promise<void> {
    const { stream, routing: after } = change;
    const before = routingOf(snapshot, stream);
    if (after === before) return;
    const { added, dropped, created, retired } = this.differenceOf(snapshot, change);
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

  /** Removes what the readers of each stream have left behind. */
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

  /** No quota counts flows, so those of a named stream keep no more than the hub's default, whatever its subscriber asks. */
  #retentionOfFlows({ producer, settings: { retention } }: StreamRow): Retention {
    if (producer === null) return retention;
    const { seconds, bytes } = this.settings.retention;
    return { seconds: Math.min(retention.seconds, seconds), bytes: Math.min(retention.bytes, bytes) };
  }

  #collected(snapshot: Snapshot, stream: StreamRow): Routing {
    const places = new Map(
      groupsOf(snapshot, stream).flatMap((group) =>
        [...group.members, ...group.flows.flatMap(({ segments }) => segments)].map(({ id, starts }) => [
          id,
          { group, starts },
        ]),
      ),
    );
    return collect(routingOf(snapshot, stream), stream.settings.partitions, (id, partition) => {
      const place = places.get(id);
      const progress = place && this.board.progress(place.group.pipelines[partition].id, id);
      return progress && (progress.isEnded ? Infinity : place.starts[partition] + progress.seen + progress.expired);
    });
  }

  async #writeChanges(manager: EntityManager, stream: StreamRow, before: Routing, after: Routing): Promise<void> {
    const gone = [...before.flows.keys()].filter((id) => !after.flows.has(id));
    const changed = [...after.flows.values()].filter((flow) => before.flows.get(flow.id) !== flow);
    if (gone.length > 0) await manager.delete(FlowRow, { id: In(gone) });
    for (const definition of changed)
      await manager.save(FlowRow, { id: definition.id, stream: stream.name, definition });
    // Moves the horizon, by which a pipeline knows a list that is older than its segments.
    if (changed.length > 0) await manager.query("SELECT nextval('subscription_serial_seq')");
    // A sink changes only with the flows that it reads.
    if (before.flows.size === 0) return;
    for (const sink of after.sinks.values()) {
      if ((before.sinks.get(sink.id) ?? sink) !== sink) await manager.save(SubscriptionRow, { id: sink.id, sink });
    }
  }
}
