import { isEmpty, type Expr } from './expression.js';

const ONE: Expr = { kind: 'literal', value: true };

/** For a result that is only ever the item itself, as `return $a` is, an expression with a value for each time that it is. */
export function occurrencesOf(result: Expr): Expr | undefined {
  if (result.kind === 'item' || isEmpty(result)) return isEmpty(result) ? result : ONE;
  if (result.kind === 'for') {
    const body = occurrencesOf(result.body);
    return body && { ...result, body };
  }
  if (result.kind !== 'if') return undefined;
  const then = occurrencesOf(result.then);
  const otherwise = occurrencesOf(result.otherwise);
  return then && otherwise && { ...result, then, otherwise };
}
