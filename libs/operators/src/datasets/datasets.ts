import { DATASET_KINDS, DATASET_NOUNS, datasetsIn, type DatasetName, type Expr } from '#plan';
import type { Region } from '#sky';
import type { Catalog } from './catalog.js';

export type LoadedDataset = Catalog | Region;

/** One version of each catalogue and region that some queries name. */
export class Datasets {
  readonly #byKind = { catalog: new Map<string, LoadedDataset>(), region: new Map<string, LoadedDataset>() };

  constructor(entries: readonly (readonly [DatasetName, LoadedDataset])[]) {
    for (const [{ kind, label }, dataset] of entries) this.#byKind[kind].set(label, dataset);
  }

  catalog(label: string): Catalog {
    return this.#get({ kind: 'catalog', label }) as Catalog;
  }

  region(label: string): Region {
    return this.#get({ kind: 'region', label }) as Region;
  }

  /** Whether both have the same versions of the same datasets. */
  equals(other: Datasets): boolean {
    return DATASET_KINDS.every((kind) => {
      const own = this.#byKind[kind];
      const theirs = other.#byKind[kind];
      return own.size === theirs.size && [...own].every(([label, dataset]) => theirs.get(label) === dataset);
    });
  }

  findRegion(label: string): Region | undefined {
    return this.#byKind.region.get(label) as Region | undefined;
  }

  #get(name: DatasetName): LoadedDataset {
    const dataset = this.#byKind[name.kind].get(name.label);
    if (!dataset) throw new Error(`there is no ${DATASET_NOUNS[name.kind]} "${name.label}" here`);
    return dataset;
  }
}

export const NO_DATASETS = new Datasets([]);

export function readsCatalog(expr: Expr): boolean {
  return datasetsIn(expr).some(({ kind }) => kind === 'catalog');
}
