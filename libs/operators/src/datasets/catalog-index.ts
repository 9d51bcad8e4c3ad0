import { setImmediate } from 'node:timers/promises';
import { IntList } from '#batch';
import { checkPosition, ValueError } from '#functions';
import { partsOf, type Expr, type Near } from '#plan';
import { PositionIndex } from '#sky';
import { compileDegrees } from '../expressions/angles.js';
import { Scope, type Compiler, type Evaluate } from '../expressions/scope.js';
import { reporter } from '../expressions/values.js';
import { LeadingSteps } from '../leading-steps.js';
import { Problems } from '../problems.js';
import type { Catalog, CatalogIndex, Interval } from './catalog.js';
import { compileInterval, hull, NO_NUMBERS } from './radius-bound.js';

/** Rows are grouped by the size of their radii, so that a few wide ones don't widen the search for all. */
const GROUP_FACTOR = 8;
const GROUPS_MAX = 32;

/** Undefined if either angle is missing, or is reported. */
export function compilePosition(
  angles: Near['place'],
  compiler: Compiler,
): Evaluate<[ra: number, dec: number] | undefined> {
  const [raOf, decOf] = angles.map((angle) => compileDegrees(angle, 'ICRS', compiler));
  const failed = reporter({ kind: 'sequence', operands: angles }, 'is no position, and matches nothing');
  return (scope) => {
    const ra = raOf(scope);
    const dec = decOf(scope);
    if (Number.isNaN(ra) || Number.isNaN(dec)) return undefined;
    try {
      checkPosition(ra, dec);
      return [ra, dec];
    } catch (error) {
      if (!(error instanceof ValueError)) throw error;
      return failed(scope, { reason: error.message });
    }
  };
}

function sizeClassOf([low, high]: Interval): number | string {
  return low > high ? 'none' : low <= 0 ? 'any' : Math.floor(Math.log(high) / Math.log(GROUP_FACTOR));
}

/** Makes each of the catalogue's rows the scope's in turn. `parts` is the size of what `visit` evaluates. */
export async function visitRows(
  catalog: Catalog,
  scope: Scope,
  problems: Problems,
  parts: number,
  visit: (row: number) => void,
): Promise<void> {
  let row = 0;
  for (const batch of catalog.batches) {
    await setImmediate();
    // A copy, so that the catalogue doesn't keep the numbers of its columns.
    scope.batch = batch.locatedBy(batch.locate);
    scope.work.startTurn();
    scope.work.spendOnBatch(batch.length * parts);
    for (scope.row = 0; scope.row < batch.length; scope.row++) visit(row++);
    problems.endBatch();
  }
}

/** `place` and `terms` are evaluated with each of the catalogue's rows as the item. */
export async function indexCatalog(
  catalog: Catalog,
  place: Near['place'],
  terms: readonly Expr[],
  compiler: Compiler,
): Promise<CatalogIndex> {
  const problems = new Problems();
  const scope = new Scope(problems, new LeadingSteps());
  const positionOf = compilePosition(place, compiler);
  const intervalsOf = terms.map((term) => compileInterval(term, compiler));
  const parts = [...place, ...terms].reduce((sum, expr) => sum + partsOf(expr), 0);
  const ras = new Float64Array(catalog.length);
  const decs = new Float64Array(catalog.length);
  const groups = new Map<string, { rows: IntList; ofRows: Interval[] }>();
  await visitRows(catalog, scope, problems, parts, (row) => {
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
  return { groups: await Promise.all(indexing), problems: problems.list() };
}
