import { randomUUID } from 'node:crypto';
import type { EntityManager } from 'typeorm';
import { atSite, splitSite, type Retention, type TopicSpec } from '#log';
import type { TopicOf } from '#planner';
import { GroupRow, PipelineRow, type StreamRow } from './entities.js';
import type { Group, Snapshot } from './snapshot.js';

/** What tells a stream's groups apart. */
export type GroupKey = Pick<Group, 'home' | 'requires'>;

export function sourceOf({ settings }: StreamRow): string {
  return settings.peer ?? '';
}

export function homeOf(stream: StreamRow, peer: string): string | null {
  return peer === sourceOf(stream) ? null : peer;
}

export function groupsOf({ groups }: Pick<Snapshot, 'groups'>, stream: StreamRow): Group[] {
  return [...groups.values()].filter((group) => group.stream.name === stream.name);
}

export function findGroup(groups: readonly Group[], { home, requires }: GroupKey): Group | undefined {
  return groups.find((group) => group.home === home && group.requires.join() === requires.join());
}

/** Everything that a group writes is on the brokers that hold its checkpoints. */
export function topicIn(group: Group, name: string): string {
  return atSite(name, splitSite(group.pipelines[0].id).site);
}

/** `groups` are those of the stream. */
export function segmentTopics(stream: StreamRow, groups: readonly Group[]): TopicOf {
  const byHome = new Map(groups.filter(({ requires }) => requires.length === 0).map((group) => [group.home, group]));
  return (flow, segment) => topicIn(byHome.get(homeOf(stream, flow.peer)) as Group, `flow.${segment.id}`);
}

/** A pipeline for each partition, and a merger if there are several. None has a peer yet. */
export function draftGroup(stream: StreamRow, { home, requires }: GroupKey, site: string | undefined): Group {
  const { partitions, peer = null } = stream.settings;
  const id = randomUUID();
  const draft = (partition: number | null): PipelineRow => ({
    id: atSite(`checkpoint.${id}.${partition ?? 'merge'}`, site),
    groupId: id,
    partition,
    peer: null,
    preferredPeer: home ?? (partitions === 1 || partition === null ? peer : null),
    generation: 0,
    isFallback: false,
  });
  const pipelines = [
    ...Array.from({ length: partitions }, (_, partition) => draft(partition)),
    ...(partitions > 1 ? [draft(null)] : []),
  ];
  return {
    id,
    stream,
    home,
    requires,
    exchange: partitions > 1 ? atSite(`exchange.${id}`, site) : null,
    pipelines,
    members: [],
    flows: [],
  };
}

export async function insertGroup(
  manager: EntityManager,
  { id, stream, home, requires, exchange, pipelines }: Group,
): Promise<void> {
  await manager.insert(GroupRow, { id, stream: stream.name, home, requires, exchange });
  await manager.insert(PipelineRow, [...pipelines]);
}

export function topicsOf({ pipelines, exchange, stream }: Group, retention: Retention): [string, TopicSpec][] {
  const checkpoints = pipelines.map(({ id }): [string, TopicSpec] => [id, { kind: 'checkpoint' }]);
  return exchange === null
    ? checkpoints
    : [...checkpoints, [exchange, { kind: 'records', partitions: stream.settings.partitions, retention }]];
}

/** The subscriptions and segments that a group's pipelines run. */
export function memberIdsOf({ members, flows }: Group): string[] {
  return [...members, ...flows.flatMap(({ segments }) => segments)].map(({ id }) => id);
}
