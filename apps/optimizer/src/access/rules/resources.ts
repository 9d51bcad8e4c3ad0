import { oncePerObject } from '#common';
import type { Privacy } from '#control';
import { DATASET_NOUNS, splitLabel, type DatasetName, type Query } from '#plan';
import { findMember, streamsReadBy } from '../../store/index.js';
import type { DatasetRow, MemberRow, PipelineGroup, Snapshot, StoredPlugin, StreamRow } from '../../store/index.js';

export type ResourceTables = Pick<Snapshot, 'streams' | 'groups' | 'members' | 'datasets' | 'plugins'>;

/** A resource is a stream, or all versions of a catalogue, region or plugin. Queries use it, and it can be private. */
export interface Resource extends Privacy {
  readonly noun: string;
  readonly name: string;
  readonly owner?: string;
  /** For a view, the subscription that writes it. */
  readonly producer?: string | null;
}

/** What a subscription's queries name. Its plugins are given by their hashes. */
interface QueryInputs {
  readonly streams: readonly StreamRow[];
  readonly datasets: readonly DatasetName[];
  readonly plugins: readonly string[];
}

export interface CompiledQueries {
  /** The query, followed by its fallback if it has one. */
  readonly queries: Query[];
  /** The stream of each of the query's scans. */
  readonly streams: StreamRow[];
}

export function resourceKeyOf({ noun, name }: Pick<Resource, 'noun' | 'name'>): string {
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

// Each index is kept as long as its list, since each change of the metastore looks up every subscription.
const datasetsByName = oncePerObject(
  (rows: readonly DatasetRow[]) => new Map(rows.map((row) => [`${row.kind} ${row.name}`, resourceOfDataset(row)])),
);
const pluginsByHash = oncePerObject(
  (plugins: readonly StoredPlugin[]) => new Map(plugins.map((plugin) => [plugin.hash, resourceOfPlugin(plugin)])),
);

export function resourcesOf({ streams, datasets, plugins }: QueryInputs, tables: ResourceTables): Resource[] {
  const byName = datasetsByName(tables.datasets);
  const byHash = pluginsByHash(tables.plugins);
  return [
    ...streams.map(resourceOfStream),
    ...datasets.flatMap(({ kind, label }) => byName.get(`${kind} ${splitLabel(label).name}`) ?? []),
    ...plugins.flatMap((hash) => byHash.get(hash) ?? []),
  ];
}

/** The resources that a subscription uses, with its streams first. */
export function resourcesUsedBy(member: MemberRow, group: PipelineGroup, tables: ResourceTables): Resource[] {
  const streams = streamsReadBy(member, group, tables);
  return resourcesOf({ streams, datasets: member.datasets, plugins: group.plugins }, tables);
}

/** The resources that a view's results are made from. Any other resource has no inputs. */
export function inputsOf({ producer }: Resource, tables: ResourceTables): Resource[] {
  const found = findMember(producer, tables);
  return found ? resourcesUsedBy(...found, tables) : [];
}
