import { textOf, type Atomic, type Item, type Numeric } from '#batch';
import { toNumeric } from '#functions';
import { operandsOf, partsOf, type ExprOf } from '#plan';
import type { Compiler, Evaluate } from './scope.js';
import { compileValue } from './values.js';

type Key = Numeric | string | undefined;

function keyOf(value: Atomic | undefined): Key {
  return value === undefined || typeof value === 'string' ? value : (toNumeric(value) ?? textOf(value));
}

/** Numbers come before text, and missing keys last, whatever the direction. */
function compareKeys(a: Key, b: Key, isDescending: boolean): number {
  if (a === undefined || b === undefined) return Number(a === undefined) - Number(b === undefined);
  if ((typeof a === 'string') !== (typeof b === 'string')) return typeof a === 'string' ? 1 : -1;
  return (Number(a > b) - Number(a < b)) * (isDescending ? -1 : 1);
}

/** Members with equal keys keep their order. */
export function compileSort(expr: ExprOf<'sort'>, compiler: Compiler): Evaluate<readonly Item[]> {
  const { variable, body, descending } = expr;
  const [input, parts] = [compiler.items(expr.input), partsOf(body)];
  const values = operandsOf(body).map((key) => compileValue(key, compiler));
  return (scope) =>
    input(scope)
      .map((item, index, items) => {
        scope.bind(variable, items, index, parts + Math.ceil(Math.log2(items.length)));
        return { item, keys: values.map((value) => keyOf(value(scope))) };
      })
      .sort((a, b) => descending.reduce((order, down, i) => order || compareKeys(a.keys[i], b.keys[i], down), 0))
      .map(({ item }) => item);
}
