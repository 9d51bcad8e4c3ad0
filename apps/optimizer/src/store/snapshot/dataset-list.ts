import { suggest } from '#common';
import { Refusal, type DatasetLocation } from '#control';
import { requireDatasets } from '#operators';
import { DATASET_NOUNS, datasetsOf, keyOfDataset, QueryError, splitLabel } from '#plan';
import type { DatasetKind, DatasetName, Query } from '#plan';
import type { DatasetRow } from '../entities.js';
import type { PipelineGroup } from './snapshot.js';

/** A dataset's versions, oldest first. All functions in this file expect `rows` in that order. */
export function versionsOf(kind: DatasetKind, name: string, rows: readonly DatasetRow[]): DatasetRow[] {
  return rows.filter((row) => row.kind === kind && row.name === name);
}

export function findDataset({ kind, label }: DatasetName, rows: readonly DatasetRow[]): DatasetRow | undefined {
  const { name, version } = splitLabel(label);
  return versionsOf(kind, name, rows).findLast((row) => version === undefined || String(row.version) === version);
}

function noSuchDataset({ kind, label }: DatasetName, rows: readonly DatasetRow[]): string {
  const versions = versionsOf(kind, splitLabel(label).name, rows).map(({ version }) => version);
  const names = rows.filter((row) => row.kind === kind).map(({ name }) => name);
  const hint = versions.length > 0 ? ` Its stored versions are ${versions.join(', ')}.` : suggest(label, names);
  return `There is no ${DATASET_NOUNS[kind]} "${label}".${hint}`;
}

export function requireDataset(name: DatasetName, rows: readonly DatasetRow[]): DatasetRow {
  const row = findDataset(name, rows);
  if (!row) throw new Refusal(404, noSuchDataset(name, rows));
  return row;
}

/** Throws a QueryError if the query names a catalogue or region that is unknown, or that it doesn't fit. */
export function fitToDatasets(query: Query, rows: readonly DatasetRow[]): void {
  requireDatasets(query, (use) => {
    const row = findDataset(use, rows);
    if (!row) throw new QueryError(noSuchDataset(use, rows), use.at);
    return row.summary;
  });
}

export function distinctDatasets(names: readonly DatasetName[]): DatasetName[] {
  return [...new Map(names.map(({ kind, label }) => [keyOfDataset({ kind, label }), { kind, label }])).values()];
}

/** The datasets that a group's subscriptions and flows read. */
export function datasetsReadBy({ members, flows }: PipelineGroup, rows: readonly DatasetRow[]): DatasetLocation[] {
  if (rows.length === 0) return [];
  const ofFlows = datasetsOf(...flows.flatMap(({ head }) => head?.query ?? []));
  return locateDatasets([...members.flatMap(({ datasets }) => datasets), ...ofFlows], rows);
}

export function locateDatasets(names: readonly DatasetName[], rows: readonly DatasetRow[]): DatasetLocation[] {
  return distinctDatasets(names).flatMap((name) => {
    const row = findDataset(name, rows);
    return row ? [{ ...name, topic: row.topic }] : [];
  });
}
