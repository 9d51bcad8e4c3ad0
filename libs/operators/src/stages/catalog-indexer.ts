import { setImmediate } from 'node:timers/promises';
import { fingerprint, ITEM, operandsOf, substitute, type CatalogKey, type Expr, type CatalogCone } from '#plan';
import { compiler } from '../expressions/compiler.js';
import type { RowScope } from '../expressions/scope.js';
import type { Operator } from '../core/operator.js';
import type { Problems } from '../core/problems.js';
import { indexKeys, indexPositions } from './catalog-index.js';
import type { Catalog } from '../datasets/catalog.js';
import { readsCatalog } from '../datasets/datasets.js';
import { RadiusBound } from '../expressions/catalogs/radius-bound.js';

function crossMatchesIn(expr: Expr): [match: CatalogCone | CatalogKey, label: string][] {
  if (!readsCatalog(expr)) return [];
  const inside = operandsOf(expr).flatMap(crossMatchesIn);
  if (expr.kind !== 'catalog') return inside;
  const match = expr.near ?? expr.equal;
  return match ? [[match, expr.label], ...inside] : inside;
}

/** Waits for an index. Whenever building it lets others run, the query's watch may give up waiting. */
async function watching<Index>(indexing: Promise<Index>, { work }: RowScope): Promise<Index> {
  const settled = indexing.then(
    () => true,
    () => true,
  );
  while (work.watch && !(await Promise.race([settled, setImmediate(false)]))) work.watch(true);
  return indexing;
}

function createPreparation(
  match: CatalogCone | CatalogKey,
  label: string,
  scope: RowScope,
  problems: Problems,
): () => Promise<void> {
  const ofRow = 'key' in match ? [match.key] : [...match.place, ...new RadiusBound(match, compiler).rowTerms];
  const indexed = ofRow.map((expr) => substitute(expr, match.variable, ITEM));
  const key = fingerprint(indexed);
  const [ra, dec, ...terms] = indexed;
  let held: ReturnType<Catalog['index']> | undefined;
  return async () => {
    const catalog = scope.datasets().catalog(label);
    const indexing = catalog.index(key, () =>
      'key' in match ? indexKeys(catalog, indexed[0]) : indexPositions(catalog, [ra, dec], terms),
    );
    if (indexing === held) return;
    held = indexing;
    const index = await watching(indexing, scope);
    scope.indexes.set(match, index);
    for (const problem of index.problems)
      problems.put({ ...problem, message: `in the catalogue "${label}", ${problem.message}` });
  };
}

/**
 * Makes an operator that builds the catalogue indexes for the next stage, also after a catalogue has been replaced.
 * Returns undefined if the stage needs none.
 */
export function createIndexer(expressions: readonly Expr[], scope: RowScope, problems: Problems): Operator | undefined {
  const crossMatches = new Map(expressions.flatMap(crossMatchesIn));
  const preparations = [...crossMatches].map(([match, label]) => createPreparation(match, label, scope, problems));
  if (preparations.length === 0) return undefined;
  return {
    async push(input) {
      for (const prepare of preparations) await prepare();
      return input;
    },
  };
}
