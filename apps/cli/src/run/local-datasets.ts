import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { suggest } from '#common';
import { readRegion, REGION_BYTES_MAX } from '#formats';
import { Catalog, CATALOG_ROWS_MAX, Datasets, requireDatasets, type LoadedDataset } from '#operators';
import { DATASET_NOUNS, datasetsOf, keyOfDataset, QueryError, type DatasetName, type DatasetUse } from '#plan';
import { CommandError, usageError } from '../exit.js';
import { readFiles, resolveInput } from '../files/input-files.js';
import type { NamedValues } from '../option-values.js';
import { inQuery } from '../files/query-files.js';
import { warn } from '../terminal/report.js';
import type { RunJob } from './jobs.js';

export interface DatasetOptions {
  readonly catalog?: NamedValues<string>;
  readonly region?: NamedValues<string>;
}

function pathsOf({ kind, label, at }: DatasetUse, options: DatasetOptions): string[] {
  const given = options[kind] ?? [];
  const paths = given.filter(([name]) => name === label).map(([, path]) => path);
  if (paths.length > 0) return paths;
  const hint = suggest(label, new Map(given).keys());
  const message = `There is no ${DATASET_NOUNS[kind]} "${label}". Give it with --${kind} ${label}=PATH.${hint}`;
  throw new QueryError(message, at);
}

async function loadCatalog(label: string, paths: readonly string[]): Promise<Catalog> {
  const catalog = new Catalog();
  for await (const { batch, notes } of readFiles(paths.flatMap(resolveInput), label)) {
    notes.forEach(warn);
    catalog.add(batch);
    if (catalog.length > CATALOG_ROWS_MAX)
      throw new CommandError(
        `The catalogue "${label}" has more than ${CATALOG_ROWS_MAX} rows. Make the larger table the stream.`,
      );
  }
  if (catalog.length === 0) warn(`the catalogue "${label}" has no rows.`);
  return catalog;
}

async function loadRegion(label: string, [path, ...others]: readonly string[]): Promise<LoadedDataset> {
  if (others.length > 0) throw usageError(`--region ${label} is given twice.`);
  const region = await readRegion(path, await buffer(createReadStream(path, { end: REGION_BYTES_MAX })));
  if (region.squareDegrees === 0) warn(`the region "${label}" is empty.`);
  return region;
}

/** Reads the catalogues and regions that the jobs name, and checks that each job fits them. */
export async function loadDatasets(jobs: readonly RunJob[], options: DatasetOptions): Promise<Datasets> {
  const wanted = new Map<string, [DatasetName, string[]]>();
  for (const { queryText, query } of jobs) {
    for (const use of datasetsOf(query))
      wanted.set(keyOfDataset(use), [use, inQuery(queryText, () => pathsOf(use, options))]);
  }
  const loaded: [DatasetName, LoadedDataset][] = [];
  for (const [name, paths] of wanted.values())
    loaded.push([name, await (name.kind === 'catalog' ? loadCatalog : loadRegion)(name.label, paths)]);
  const datasets = new Datasets(loaded);
  for (const { queryText, query } of jobs)
    inQuery(queryText, () => requireDatasets(query, ({ kind, label }) => datasets[kind](label)));
  return datasets;
}
