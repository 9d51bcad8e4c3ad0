import { operandsOf, type Expr } from './expression.js';
import { allStagesOf, expressionsOf, type Query } from './logical-plan.js';
import type { Place } from './query-error.js';

/** What queries look things up in. Each kind has its own names. */
export const DATASET_KINDS = ['catalog', 'region'] as const;
export type DatasetKind = (typeof DATASET_KINDS)[number];
export const DATASET_NOUNS: Record<DatasetKind, string> = { catalog: 'catalogue', region: 'region' };

export const REGION_TYPES = ['moc', 'probability-map'] as const;
export type RegionType = (typeof REGION_TYPES)[number];

const REGION_FUNCTIONS: Record<string, RegionType | undefined> = {
  'sky:in-region': 'moc',
  'sky:credible-level': 'probability-map',
};

export interface DatasetName {
  readonly kind: DatasetKind;
  /** NAME for the latest version, or NAME@VERSION. */
  readonly label: string;
}

export interface DatasetUse extends DatasetName {
  /** What a region has to be. */
  readonly type?: RegionType;
  readonly at?: Place;
}

export function keyOfDataset({ kind, label }: DatasetName): string {
  return `${kind}/${label}`;
}

function ownUse(expr: Expr): DatasetUse[] {
  if (expr.kind === 'catalog') return [{ kind: 'catalog', label: expr.label, at: expr.at }];
  if (expr.kind !== 'call') return [];
  const [type, name] = [REGION_FUNCTIONS[expr.name], expr.operands.at(2)];
  return type && name?.kind === 'literal' ? [{ kind: 'region', label: String(name.value), type, at: expr.at }] : [];
}

const known = new WeakMap<Expr, readonly DatasetUse[]>();

export function datasetsIn(expr: Expr): readonly DatasetUse[] {
  if (!known.has(expr)) known.set(expr, [...new Set([...ownUse(expr), ...operandsOf(expr).flatMap(datasetsIn)])]);
  return known.get(expr) as readonly DatasetUse[];
}

export function datasetsOf(...queries: readonly Query[]): DatasetUse[] {
  return queries.flatMap(({ plan }) => allStagesOf(plan).flatMap(expressionsOf).flatMap(datasetsIn));
}
