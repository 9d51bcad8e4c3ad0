import { setImmediate } from 'node:timers/promises';
import { IntList } from '#batch';
import { equalityKeys } from '#functions';
import { partsOf, type Expr, type CatalogCone } from '#plan';
import { PositionIndex } from '#sky';
import { compilePosition } from '../expressions/angles.js';
import { compiler } from '../expressions/compiler.js';
import { RowScope } from '../expressions/scope.js';
import { compileValues } from '../expressions/values.js';
import type { Interval } from '../core/interval.js';
import { Problems, type QueryProblem } from '../core/problems.js';
import type { Catalog, CatalogIndex, KeyIndex } from '../datasets/catalog.js';
import { compileInterval, hull, NO_NUMBERS } from '../expressions/catalogs/radius-bound.js';

/** Rows are grouped by the size of their radii, so that a few wide ones don't widen the search for all. */
const GROUP_FACTOR = 8;
const GROUPS_MAX = 32;

function sizeClassOf([low, high]: Interval): number | string {
  return low > high ? 'none' : low <= 0 ? 'any' : Math.floor(Math.log(high) / Math.log(GROUP_FACTOR));
}

/**
 * Calls `visit` with each of the catalogue's rows as the scope's row, and returns the problems that this met.
 * `evaluated` are the expressions that `visit` evaluates, whose size counts as work.
 */
async function visitRows(
  catalog: Catalog,
  evaluated: readonly Expr[],
  visit: (scope: RowScope, row: number) => void,
): Promise<QueryProblem[]> {
  const problems = new Problems();
  const scope = new RowScope(problems);
  const parts = evaluated.reduce((sum, expr) => sum + partsOf(expr), 0);
  let row = 0;
  for (const batch of catalog.batches) {
    await setImmediate();
    // The scope gets a copy of the batch, so that the catalogue doesn't keep the numbers of its columns.
    scope.batch = batch.locatedBy(batch.locate);
    scope.work.resumeAfterYield();
    scope.work.spendOnBatch(batch.length * parts);
    for (scope.row = 0; scope.row < batch.length; scope.row++) visit(scope, row++);
    problems.endBatch();
  }
  return problems.list();
}

/** Indexes a catalogue for equalities. `key` is evaluated with each of its rows as the item. */
export async function indexKeys(catalog: Catalog, key: Expr): Promise<KeyIndex> {
  const valuesOf = compileValues(key, compiler);
  const rows = new Map<number | string, number | number[]>();
  const problems = await visitRows(catalog, [key], (scope, row) => {
    for (const own of valuesOf(scope).flatMap(equalityKeys)) {
      const known = rows.get(own);
      if (typeof known === 'object') known.push(row);
      else rows.set(own, known === undefined ? row : [known, row]);
    }
  });
  return { rows, problems };
}

/** Indexes a catalogue for cross-matches. `place` and the radius's `terms` are evaluated with each row as the item. */
export async function indexPositions(
  catalog: Catalog,
  place: CatalogCone['place'],
  terms: readonly Expr[],
): Promise<CatalogIndex> {
  const positionOf = compilePosition(place, compiler);
  const intervalsOf = terms.map((term) => compileInterval(term, compiler));
  const ras = new Float64Array(catalog.length);
  const decs = new Float64Array(catalog.length);
  const groups = new Map<string, { rows: IntList; ofRows: Interval[] }>();
  const problems = await visitRows(catalog, [...place, ...terms], (scope, row) => {
    const position = positionOf(scope);
    if (!position) return;
    ras[row] = position[0];
    decs[row] = position[1];
    const intervals = intervalsOf.map((intervalOf) => intervalOf(scope));
    const own = intervals.map(sizeClassOf).join();
    const key = groups.has(own) || groups.size < GROUPS_MAX ? own : 'rest';
    const group = groups.get(key) ?? { rows: new IntList(), ofRows: terms.map(() => NO_NUMBERS) };
    groups.set(key, group);
    group.rows.push(row);
    intervals.forEach((interval, i) => (group.ofRows[i] = hull(group.ofRows[i], interval)));
  });
  const indexing = [...groups.values()].map(async ({ rows, ofRows }) => ({
    positions: await PositionIndex.of(rows.view(), ras, decs),
    ofRows,
  }));
  return { groups: await Promise.all(indexing), problems };
}
