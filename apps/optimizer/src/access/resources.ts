import type { Privacy } from '#control';
import { DATASET_NOUNS, splitLabel, type DatasetName } from '#plan';
import type { DatasetRow, StreamRow } from '../store/entities.js';
import { groupOfMember, streamsReadBy } from '../store/groups.js';
import type { MemberRow } from '../store/members.js';
import type { Group, Snapshot } from '../store/snapshot.js';
import type { StoredPlugin } from '../plugins/plugin-list.js';

export type Known = Pick<Snapshot, 'streams' | 'groups' | 'members' | 'datasets' | 'plugins'>;

/** What a query can use, and what can be private: a stream, or all versions of a catalogue, a region or a plugin. */
export interface Resource extends Privacy {
  readonly noun: string;
  readonly name: string;
  readonly owner?: string;
  /** For a view, the subscription that writes it. */
  readonly producer?: string | null;
}

/** What a subscription's queries name. Its plugins are given by their hashes. */
export interface Uses {
  readonly streams: readonly StreamRow[];
  readonly datasets: readonly DatasetName[];
  readonly plugins: readonly string[];
}

export function keyOf({ noun, name }: Pick<Resource, 'noun' | 'name'>): string {
  return `${noun} ${name}`;
}

export function resourceOfStream({ name, settings, producer }: StreamRow): Resource {
  const { owner, readers } = settings;
  return { noun: 'stream', name, owner, private: settings.private, readers, producer };
}

export function resourceOfDataset({ kind, name, owner, privacy }: DatasetRow): Resource {
  return { noun: DATASET_NOUNS[kind], name, owner: owner ?? undefined, ...privacy };
}

export function resourceOfPlugin(plugin: StoredPlugin): Resource {
  const { name, owner, readers } = plugin;
  return { noun: 'plugin', name, owner, private: plugin.private, readers };
}

const indexes = new WeakMap<readonly object[], ReadonlyMap<string, Resource>>();

/** A list's index lasts as long as the list, since every subscription is looked up after each change of the catalogue. */
function indexOf<Row extends object>(
  rows: readonly Row[],
  entryOf: (row: Row) => [key: string, resource: Resource],
): ReadonlyMap<string, Resource> {
  const index = indexes.get(rows) ?? new Map(rows.map(entryOf));
  indexes.set(rows, index);
  return index;
}

export function resourcesOf({ streams, datasets, plugins }: Uses, known: Known): Resource[] {
  const byName = indexOf(known.datasets, (row) => [`${row.kind} ${row.name}`, resourceOfDataset(row)]);
  const byHash = indexOf(known.plugins, (plugin) => [plugin.hash, resourceOfPlugin(plugin)]);
  return [
    ...streams.map(resourceOfStream),
    ...datasets.flatMap(({ kind, label }) => byName.get(`${kind} ${splitLabel(label).name}`) ?? []),
    ...plugins.flatMap((hash) => byHash.get(hash) ?? []),
  ];
}

/** Its streams come first. */
export function resourcesUsedBy(member: MemberRow, group: Group, known: Known): Resource[] {
  const streams = streamsReadBy(member, group, known);
  return resourcesOf({ streams, datasets: member.datasets, plugins: group.plugins }, known);
}

/** What a view's results are made from. Any other resource has no inputs. */
export function inputsOf({ producer }: Resource, known: Known): Resource[] {
  const member = known.members.get(producer ?? '');
  const group = groupOfMember(producer ?? '', known);
  return member && group ? resourcesUsedBy(member, group, known) : [];
}
