import { equalityKeys } from '#functions';
import { partsOf, type Expr } from '#plan';
import { Scope, type Compiler } from '../expressions/scope.js';
import { compileValues } from '../expressions/values.js';
import { LeadingSteps } from '../leading-steps.js';
import { Problems } from '../problems.js';
import { visitRows } from './catalog-index.js';
import type { Catalog, KeyIndex } from './catalog.js';

/** `key` is evaluated with each of the catalogue's rows as the item. */
export async function indexKeys(catalog: Catalog, key: Expr, compiler: Compiler): Promise<KeyIndex> {
  const problems = new Problems();
  const valuesOf = compileValues(key, compiler);
  const rows = new Map<number | string, number | number[]>();
  const scope = new Scope(problems, new LeadingSteps());
  await visitRows(catalog, scope, problems, partsOf(key), (row) => {
    for (const own of valuesOf(scope).flatMap(equalityKeys)) {
      const known = rows.get(own);
      if (typeof known === 'object') known.push(row);
      else rows.set(own, known === undefined ? row : [known, row]);
    }
  });
  return { rows, problems: problems.list() };
}
