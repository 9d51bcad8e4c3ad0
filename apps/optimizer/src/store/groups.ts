import type { EntityManager } from 'typeorm';
import type { Retention } from '#common';
import { atSite, splitSite, type TopicSpec } from '#log';
import { pluginsOf } from '#plan';
import type { Flow, TopicOf } from '#planner';
import { GroupRow, PipelineRow, type StreamRow } from './entities.js';
import type { MemberRow } from './members.js';
import type { Group, Snapshot } from './snapshot.js';

/** What tells a stream's groups apart. */
export type GroupKey = Pick<Group, 'home' | 'requires' | 'plugins' | 'owner'>;

export function sourceOf({ settings }: StreamRow): string {
  return settings.peer ?? '';
}

export function homeOf(stream: StreamRow, peer: string): string | null {
  return peer === sourceOf(stream) ? null : peer;
}

export function groupsOf({ groups }: Pick<Snapshot, 'groups'>, stream: StreamRow): Group[] {
  return [...groups.values()].filter((group) => group.stream.name === stream.name);
}

export function groupOfMember(
  id: string,
  { groups, members }: Pick<Snapshot, 'groups' | 'members'>,
): Group | undefined {
  return groups.get(members.get(id)?.groupId ?? '');
}

/** The id by which users know a subscription's row. */
export function publicIdOf(id: string, { publicIds }: Pick<Snapshot, 'publicIds'>): string {
  return publicIds.get(id) ?? id;
}

/** The row of the subscription that users know by this id. */
export function rowIdOf(publicId: string, { rowIds }: Snapshot): string {
  return rowIds.get(publicId) ?? publicId;
}

export function textOfKey({ home, requires, plugins, owner }: GroupKey): string {
  return `${home ?? ''} ${requires.join()} ${plugins.join()} ${owner ?? ''}`;
}

/** That of the group which writes the flow. */
export function keyOfFlow(stream: StreamRow, { peer, head }: Flow): GroupKey {
  return {
    home: homeOf(stream, peer),
    requires: [],
    plugins: head ? pluginsOf([head.query]) : [],
    owner: head?.owner ?? null,
  };
}

export function findGroup(groups: readonly Group[], key: GroupKey): Group | undefined {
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
export function streamsReadBy({ sides }: MemberRow, group: Group, { streams }: Pick<Snapshot, 'streams'>): StreamRow[] {
  return [group.stream, ...sides.flatMap(({ stream }) => streams.get(stream) ?? [])];
}

/** The streams that a view or a plan's operator reads; none for a stream that is published. */
export function inputsOf(
  { producer }: StreamRow,
  known: Pick<Snapshot, 'streams' | 'groups' | 'members'>,
): StreamRow[] {
  const member = known.members.get(producer ?? '');
  const group = groupOfMember(producer ?? '', known);
  return member && group ? streamsReadBy(member, group, known) : [];
}

/** Everything that a group writes is on the brokers that hold its checkpoints. */
export function topicIn(group: Group, name: string): string {
  return atSite(name, splitSite(group.pipelines[0].id).site);
}

/** `groups` are those of the stream. */
export function segmentTopics(stream: StreamRow, groups: readonly Group[]): TopicOf {
  const byKey = new Map(groups.map((group) => [textOfKey(group), group]));
  return (flow, segment) => topicIn(byKey.get(textOfKey(keyOfFlow(stream, flow))) as Group, `flow.${segment.id}`);
}

/** A pipeline for each partition, and a merger if there are several. None has a peer yet. */
export function draftGroup(
  id: string,
  stream: StreamRow,
  { home, requires, plugins, owner }: GroupKey,
  site: string | undefined,
): Group {
  const { partitions, peer = null } = stream.settings;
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
    plugins,
    owner,
    exchange: partitions > 1 ? atSite(`exchange.${id}`, site) : null,
    pipelines,
    members: [],
    flows: [],
  };
}

export async function insertGroup(
  manager: EntityManager,
  { id, stream, home, requires, plugins, owner, exchange, pipelines }: Group,
): Promise<void> {
  await manager.insert(GroupRow, { id, stream: stream.name, home, requires, plugins, owner, exchange });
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
