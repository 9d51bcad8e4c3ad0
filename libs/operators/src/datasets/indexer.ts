import { fingerprint, ITEM, operandsOf, substitute, type Expr, type Near } from '#plan';
import { compiler } from '../expressions/compiler.js';
import type { Scope } from '../expressions/scope.js';
import type { Operator } from '../operator.js';
import type { Problems } from '../problems.js';
import { indexCatalog } from './catalog-index.js';
import type { CatalogIndex } from './catalog.js';
import { RadiusBound } from './radius-bound.js';
import { readsCatalog } from './turns.js';

function crossMatchesIn(expr: Expr): [near: Near, label: string][] {
  if (!readsCatalog(expr)) return [];
  const inside = operandsOf(expr).flatMap(crossMatchesIn);
  return expr.kind === 'catalog' && expr.near ? [[expr.near, expr.label], ...inside] : inside;
}

function createPreparation(near: Near, label: string, scope: Scope, problems: Problems): () => Promise<void> {
  const { rowTerms } = new RadiusBound(near, compiler);
  const [ra, dec, ...terms] = [...near.place, ...rowTerms].map((expr) => substitute(expr, near.variable, ITEM));
  const key = fingerprint([ra, dec, terms]);
  let held: Promise<CatalogIndex> | undefined;
  return async () => {
    const catalog = scope.datasets().catalog(label);
    const indexing = catalog.index(key, () => indexCatalog(catalog, [ra, dec], terms, compiler));
    if (indexing === held) return;
    const index = await (held = indexing);
    scope.indexes.set(near, index);
    for (const problem of index.problems)
      problems.put({ ...problem, message: `in the catalogue "${label}", ${problem.message}` });
  };
}

/** Has the indexes ready for the stage after it, also when a catalogue has been replaced. Undefined if it needs none. */
export function createIndexer(expressions: readonly Expr[], scope: Scope, problems: Problems): Operator | undefined {
  const crossMatches = new Map(expressions.flatMap(crossMatchesIn));
  const preparations = [...crossMatches].map(([near, label]) => createPreparation(near, label, scope, problems));
  if (preparations.length === 0) return undefined;
  return {
    async push(input) {
      for (const prepare of preparations) await prepare();
      return input;
    },
  };
}
