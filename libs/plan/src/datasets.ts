import type { Expr, ExprOf } from './expression.js';
import { allStagesOf, expressionsOf, type Query } from './logical-plan.js';
import { makeCollector } from './parts.js';
import type { QueryLocation } from './query-error.js';

/** A dataset is something that queries look things up in. Each kind of dataset has its own set of names. */
export const DATASET_KINDS = ['catalog', 'region'] as const;
export type DatasetKind = (typeof DATASET_KINDS)[number];
export const DATASET_NOUNS: Record<DatasetKind, string> = { catalog: 'catalogue', region: 'region' };

export const REGION_TYPES = ['moc', 'probability-map'] as const;
export type RegionType = (typeof REGION_TYPES)[number];

const REGION_FUNCTIONS = new Map<string, RegionType>([
  ['sky:in-region', 'moc'],
  ['sky:credible-level', 'probability-map'],
]);

export interface DatasetName {
  readonly kind: DatasetKind;
  /** The label is NAME for the latest version, or NAME@VERSION. */
  readonly label: string;
}

export interface DatasetUse extends DatasetName {
  /** The type of region that the calling function needs. */
  readonly type?: RegionType;
  readonly at?: QueryLocation;
}

export function keyOfDataset({ kind, label }: DatasetName): string {
  return `${kind}/${label}`;
}

function ownUse(expr: Expr): DatasetUse | undefined {
  if (expr.kind === 'catalog') return { kind: 'catalog', label: expr.label, at: expr.at };
  if (expr.kind !== 'call') return undefined;
  const name = expr.operands.at(2);
  const type = name?.kind === 'literal' ? REGION_FUNCTIONS.get(expr.name) : undefined;
  return type && { kind: 'region', label: String((name as ExprOf<'literal'>).value), type, at: expr.at };
}

export const datasetsIn = makeCollector(ownUse);

export function datasetsOf(...queries: readonly Query[]): DatasetUse[] {
  return queries.flatMap(({ plan }) => allStagesOf(plan).flatMap(expressionsOf).flatMap(datasetsIn));
}
