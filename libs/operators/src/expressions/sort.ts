import { isText, type Item } from '#batch';
import { ambiguityOf, readDate, sortOrder, toNumeric, type Sortable } from '#functions';
import { operandsOf, partsOf, type Expr, type ExprOf } from '#plan';
import type { Compiler, Evaluate } from './scope.js';
import { compileValue, failure } from './values.js';

type Key = Sortable | undefined;

function compileKey(expr: Expr, compiler: Compiler): Evaluate<Key> {
  const valueOf = compileValue(expr, compiler);
  const failed = failure(expr, 'is no sure date and counts as missing');
  return (scope) => {
    const value = valueOf(scope);
    if (value === undefined) return undefined;
    if (readDate(value) === 'ambiguous') return failed(scope, ambiguityOf(value));
    return typeof value === 'string' ? value : (toNumeric(value) ?? (value as Sortable));
  };
}

/** Numbers come before text, and missing keys last, whatever the direction. */
function compareKeys(a: Key, b: Key, isDescending: boolean): number {
  if (a === undefined || b === undefined) return Number(a === undefined) - Number(b === undefined);
  return sortOrder(a, b) * (isDescending && isText(a) === isText(b) ? -1 : 1);
}

/** Compiles an `order by`. Members with equal keys keep their order. */
export function compileSort(expr: ExprOf<'sort'>, compiler: Compiler): Evaluate<readonly Item[]> {
  const { variable, body, descending } = expr;
  const input = compiler.items(expr.input);
  const parts = partsOf(body);
  const keys = operandsOf(body).map((key) => compileKey(key, compiler));
  return (scope) =>
    input(scope)
      .map((item, index, items) => {
        scope.bind(variable, items, index, parts + Math.ceil(Math.log2(items.length)));
        return { item, keys: keys.map((key) => key(scope)) };
      })
      .sort((a, b) => descending.reduce((order, down, i) => order || compareKeys(a.keys[i], b.keys[i], down), 0))
      .map(({ item }) => item);
}
