import type { EntityManager } from 'typeorm';
import type { Retention } from '#common';
import { atSite, splitSite, type TopicSpec } from '#log';
import { pluginsOf } from '#plan';
import type { Flow, TopicOf } from '#planner';
import { GroupRow, PipelineRow, type StreamRow } from '../entities.js';
import type { MemberRow } from './member-index.js';
import type { PipelineGroup, Snapshot } from './snapshot.js';

/** What tells a stream's groups apart. */
export type GroupKey = Pick<PipelineGroup, 'home' | 'requires' | 'plugins' | 'owner'>;

export function streamPeerOf({ settings }: StreamRow): string {
  return settings.peer ?? '';
}

export function homeOf(stream: StreamRow, peer: string): string | null {
  return peer === streamPeerOf(stream) ? null : peer;
}

export function groupsOf({ groups }: Pick<Snapshot, 'groups'>, stream: StreamRow): PipelineGroup[] {
  return [...groups.values()].filter((group) => group.stream.name === stream.name);
}

export function groupOfMember(id: string, { groups, members }: Snapshot): PipelineGroup | undefined {
  return groups.get(members.get(id)?.groupId ?? '');
}

/** The id by which users know a subscription's row. */
export function publicIdOf(id: string, { publicIds }: Pick<Snapshot, 'publicIds'>): string {
  return publicIds.get(id) ?? id;
}

/** The id of the present row of the subscription that users know by this id. */
export function rowIdOf(publicId: string, { rowIds }: Snapshot): string {
  return rowIds.get(publicId) ?? publicId;
}

export function textOfKey({ home, requires, plugins, owner }: GroupKey): string {
  return `${home ?? ''} ${requires.join()} ${plugins.join()} ${owner ?? ''}`;
}

/** The key of the group that writes a flow. */
export function keyOfFlow(stream: StreamRow, { peer, head }: Flow): GroupKey {
  return {
    home: homeOf(stream, peer),
    requires: [],
    plugins: head ? pluginsOf([head.query]) : [],
    owner: head?.owner ?? null,
  };
}

export function findGroup(groups: readonly PipelineGroup[], key: GroupKey): PipelineGroup | undefined {
  const text = textOfKey(key);
  return groups.find((group) => textOfKey(group) === text);
}

/** The subscriptions that read a stream, as their first or as a further one. */
export function readersOf({ groups }: Snapshot, name: string): MemberRow[] {
  return [...groups.values()].flatMap(({ stream, members }) =>
    stream.name === name ? members : members.filter(({ sides }) => sides.some((side) => side.stream === name)),
  );
}

/** A subscription's first stream, and its further ones. */
export function streamsReadBy(
  { sides }: MemberRow,
  group: PipelineGroup,
  { streams }: Pick<Snapshot, 'streams'>,
): StreamRow[] {
  return [group.stream, ...sides.flatMap(({ stream }) => streams.get(stream) ?? [])];
}

/** A subscription together with its group, if there is one with this row id. */
export function findMember(
  id: string | null | undefined,
  { groups, members }: Pick<Snapshot, 'groups' | 'members'>,
): [MemberRow, PipelineGroup] | undefined {
  const member = members.get(id ?? '');
  const group = member && groups.get(member.groupId);
  return group && [member, group];
}

/** The streams that a view or a plan's operator reads. A stream that is published has none. */
export function inputStreamsOf({ producer }: StreamRow, snapshot: Snapshot): StreamRow[] {
  const found = findMember(producer, snapshot);
  return found ? streamsReadBy(...found, snapshot) : [];
}

/** A topic's full name. Everything that a group writes is on the brokers that hold its checkpoints. */
export function topicIn(group: PipelineGroup, name: string): string {
  return atSite(name, splitSite(group.pipelines[0].id).site);
}

/** Names the topics of the segments of a stream's flows. `groups` are the stream's groups. */
export function segmentTopics(stream: StreamRow, groups: readonly PipelineGroup[]): TopicOf {
  const byKey = new Map(groups.map((group) => [textOfKey(group), group]));
  return (flow, segment) =>
    topicIn(byKey.get(textOfKey(keyOfFlow(stream, flow))) as PipelineGroup, `flow.${segment.id}`);
}

/** A new group, with a pipeline for each partition and a merger if there are several. None has a peer yet. */
export function draftGroup(id: string, stream: StreamRow, key: GroupKey, site: string | undefined): PipelineGroup {
  const { partitions, peer = null } = stream.settings;
  const draft = (partition: number | null): PipelineRow => ({
    id: atSite(`checkpoint.${id}.${partition ?? 'merge'}`, site),
    groupId: id,
    partition,
    peer: null,
    preferredPeer: key.home ?? (partitions === 1 || partition === null ? peer : null),
    generation: 0,
    isFallback: false,
  });
  const pipelines = [
    ...Array.from({ length: partitions }, (_, partition) => draft(partition)),
    ...(partitions > 1 ? [draft(null)] : []),
  ];
  const exchange = partitions > 1 ? atSite(`exchange.${id}`, site) : null;
  return { ...key, id, stream, exchange, pipelines, members: [], flows: [] };
}

export async function insertGroup(manager: EntityManager, group: PipelineGroup): Promise<void> {
  const { id, stream, home, requires, plugins, owner, exchange, pipelines } = group;
  await manager.insert(GroupRow, { id, stream: stream.name, home, requires, plugins, owner, exchange });
  await manager.insert(PipelineRow, [...pipelines]);
}

export function groupTopicsOf(
  { pipelines, exchange, stream }: PipelineGroup,
  retention: Retention,
): [string, TopicSpec][] {
  const checkpoints = pipelines.map(({ id }): [string, TopicSpec] => [id, { kind: 'checkpoint' }]);
  return exchange === null
    ? checkpoints
    : [...checkpoints, [exchange, { kind: 'records', partitions: stream.settings.partitions, retention }]];
}

/** The subscriptions and segments that a group's pipelines run. */
export function membersIn({ members, flows }: PipelineGroup): { id: string; starts: readonly number[] }[] {
  return [...members, ...flows.flatMap(({ segments }) => segments)];
}
