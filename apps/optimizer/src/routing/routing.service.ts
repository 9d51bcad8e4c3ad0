import { setImmediate } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { In, type EntityManager } from 'typeorm';
import { Log, splitSite, type TopicSpec } from '#log';
import { collect, hasLeftovers, replan, type Routing, type TopicOf } from '#planner';
import { Catalogue } from '../catalogue/catalogue.js';
import { FlowRow, GroupRow, SubscriptionRow, type StreamRow } from '../catalogue/entities.js';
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
} from '../catalogue/groups.js';
import type { Group, Snapshot } from '../catalogue/snapshot.js';
import { TopicsService } from '../catalogue/topics.service.js';
import { PeerRegistry } from '../network/peer-registry.js';
import { ReportBoard } from '../network/report-board.js';
import { OptimizerSettings } from '../optimizer-settings.js';
import { extentsOf, routingOf, situationOf } from './situations.js';

/** What changes together with a routing. */
interface Along {
  /** Those of new subscriptions. */
  readonly groups?: readonly Group[];
  readonly topics?: readonly [string, TopicSpec][];
  readonly write?: (manager: EntityManager) => Promise<unknown>;
}

function topicsOfFlows({ flows }: Routing, topicOf: TopicOf): Set<string> {
  return new Set([...flows.values()].flatMap((flow) => flow.segments.map((segment) => topicOf(flow, segment))));
}

/** Puts the planner's decisions into the catalogue, with the pipelines and topics that they need. */
@Injectable()
export class RoutingService {
  constructor(
    private readonly catalogue: Catalogue,
    private readonly topics: TopicsService,
    private readonly peers: PeerRegistry,
    private readonly board: ReportBoard,
    private readonly log: Log,
    private readonly settings: OptimizerSettings,
  ) {}

  /** One of the stream's `groups`, or a draft of it. */
  groupFor(stream: StreamRow, groups: readonly Group[], key: GroupKey): Group {
    return (
      findGroup(groups, key) ??
      draftGroup(stream, key, key.home === null ? splitSite(stream.topic).site : this.peers.siteOf(key.home))
    );
  }

  /** One transaction. Call it while holding the catalogue. New subscriptions must be among the snapshot's `members`. */
  async apply(
    snapshot: Snapshot,
    stream: StreamRow,
    after: Routing,
    { groups = [], topics = [], write }: Along = {},
  ): Promise<void> {
    const [before, known] = [routingOf(snapshot, stream), groupsOf(snapshot, stream)];
    if (after === before) return;
    const used = known.filter(({ members }) => members.some(({ id }) => after.sinks.has(id)));
    for (const group of groups) if (!used.includes(group)) used.push(group);
    const keys = [...after.flows.values()].map((flow) => keyOfFlow(stream, flow));
    for (const key of new Map(keys.map((own) => [textOfKey(own), own])).values()) {
      const own = this.groupFor(stream, [...used, ...known], key);
      if (!used.includes(own)) used.push(own);
    }
    const [added, dropped] = [used.filter((own) => !known.includes(own)), known.filter((own) => !used.includes(own))];
    const [oldTopics, newTopics] = [
      topicsOfFlows(before, segmentTopics(stream, known)),
      topicsOfFlows(after, segmentTopics(stream, used)),
    ];
    const { partitions, retention } = stream.settings;
    const created = [
      ...topics,
      ...added.flatMap((own) => topicsOf(own, this.settings.retention)),
      ...[...newTopics]
        .filter((topic) => !oldTopics.has(topic))
        .map((topic): [string, TopicSpec] => [topic, { kind: 'records', partitions, retention }]),
    ];
    const retired = [
      ...[...oldTopics].filter((topic) => !newTopics.has(topic)),
      ...dropped.flatMap((own) => topicsOf(own, retention).map(([topic]) => topic)),
    ];

    const writeAll = async (manager: EntityManager): Promise<void> => {
      for (const own of added) await insertGroup(manager, own);
      await write?.(manager);
      await this.#writeChanges(manager, stream, before, after);
      if (dropped.length > 0) await manager.delete(GroupRow, { id: In(dropped.map(({ id }) => id)) });
      await this.topics.retire(manager, retired);
    };
    const members = new Map(snapshot.members);
    for (const id of before.sinks.keys()) if (!after.sinks.has(id)) members.delete(id);
    await this.topics.create(new Map(created), writeAll, {
      routings: new Map(snapshot.routings).set(stream.name, after),
      statistics: snapshot.statistics,
      members,
    });
  }

  /** The stream's routing, adapted to the statistics and the topology in `snapshot`. */
  async replanned(snapshot: Snapshot, stream: StreamRow): Promise<Routing> {
    const routing = routingOf(snapshot, stream);
    if (routing.flows.size === 0) return routing;
    const steps = replan(routing, situationOf(snapshot, stream, await extentsOf(this.log, stream)));
    for (let step = steps.next(); ; step = steps.next()) {
      if (step.done) return step.value;
      await setImmediate();
    }
  }

  /** Removes what the readers of each stream have left behind. */
  async collect(): Promise<void> {
    for (const [name, routing] of (await this.catalogue.snapshot()).routings) {
      if (!hasLeftovers(routing)) continue;
      await this.catalogue.exclusively(async (snapshot) => {
        const stream = snapshot.streams.get(name);
        if (stream) await this.apply(snapshot, stream, this.#collected(snapshot, stream));
      });
    }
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
    for (const sink of after.sinks.values()) {
      if ((before.sinks.get(sink.id) ?? sink) !== sink) await manager.save(SubscriptionRow, { id: sink.id, sink });
    }
  }
}
