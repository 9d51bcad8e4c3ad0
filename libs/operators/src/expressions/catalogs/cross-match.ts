import { Node, type Item } from '#batch';
import { equalityKeys } from '#functions';
import type { CatalogKey, ExprOf, CatalogCone } from '#plan';
import { compilePosition } from '../angles.js';
import type { Compiler, Evaluate, RowScope } from '../scope.js';
import { compileValues } from '../values.js';
import { MeteredCells } from '../work-meter.js';
import type { Catalog, CatalogIndex, KeyIndex } from '../../datasets/catalog.js';
import { RadiusBound } from './radius-bound.js';

const TESTS_PER_STEP = 8;
/** A search is wider by this factor, to cover the rounding in a radius that was solved for. */
const RADIUS_MARGIN = 1 + 1e-9;

type FindRows = (scope: RowScope, catalog: Catalog) => readonly number[];

const allRows: FindRows = (scope, { length }) => {
  scope.work.spend(length);
  return Array.from({ length }, (_, row) => row);
};

function compileSearch(near: CatalogCone, compiler: Compiler): FindRows {
  const centreOf = compilePosition(near.centre, compiler);
  const bound = new RadiusBound(near, compiler);
  return (scope) => {
    const { groups } = scope.indexes.get(near) as CatalogIndex;
    const position = centreOf(scope);
    const rows: number[] = [];
    if (!position) return rows;
    for (const { positions, ofRows } of groups) {
      const reach = bound.highest(scope, ofRows);
      if (!(reach >= 0)) continue;
      const tested = positions.search(position[0], position[1], reach * RADIUS_MARGIN, rows);
      scope.work.spend(Math.ceil(tested / TESTS_PER_STEP));
    }
    return rows.length < 2 ? rows : rows.sort((a, b) => a - b);
  };
}

function compileLookup(equal: CatalogKey, compiler: Compiler): FindRows {
  const valuesOf = compileValues(equal.value, compiler);
  return (scope) => {
    const { rows } = scope.indexes.get(equal) as KeyIndex;
    const found = valuesOf(scope)
      .flatMap(equalityKeys)
      .flatMap((key) => rows.get(key) ?? []);
    scope.work.spend(found.length);
    return found.length < 2 ? found : [...new Set(found)].sort((a, b) => a - b);
  };
}

/** Compiles to a catalogue's rows in their own order. With an index, it gives only the rows that may match. */
export function compileCatalog(
  { label, near, equal }: ExprOf<'catalog'>,
  compiler: Compiler,
): Evaluate<readonly Item[]> {
  const findRows = near ? compileSearch(near, compiler) : equal ? compileLookup(equal, compiler) : allRows;
  return (scope) => {
    const catalog = scope.datasets().catalog(label);
    return findRows(scope, catalog).map((found) => {
      const { batch, row } = catalog.find(found);
      return new Node(batch.shape(row), new MeteredCells(batch.cells, scope.work), batch.bases[row]);
    });
  };
}
