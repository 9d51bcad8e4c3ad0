import type { Field } from '#batch';
import { datasetsOf, QueryError, type DatasetUse, type Query, type RegionType } from '#plan';
import { requireKnownColumns } from './unknown-paths.js';

/** What a query must fit: a catalogue's paths, or a region's type. */
export interface DatasetContent {
  readonly fields?: readonly Field[];
  readonly type?: RegionType;
}

const MISFITS: Record<RegionType, (label: string) => string> = {
  moc: (label) => `is a probability map. Choose a level, as in: sky:credible-level(ra, dec, "${label}") <= 0.9`,
  'probability-map': (label) => `is a MOC, which has no probabilities. Write: sky:in-region(ra, dec, "${label}")`,
};

/** Throws a QueryError if the query doesn't fit its catalogues and regions. `find` throws for an unknown one. */
export function requireDatasets(query: Query, find: (use: DatasetUse) => DatasetContent): void {
  const uses = datasetsOf(query);
  for (const use of uses) {
    const { type } = find(use);
    if (use.type && use.type !== type)
      throw new QueryError(`The region "${use.label}" ${MISFITS[use.type](use.label)}`, use.at);
  }
  if (uses.length > 0) requireKnownColumns(query, (label) => find({ kind: 'catalog', label }).fields ?? []);
}
