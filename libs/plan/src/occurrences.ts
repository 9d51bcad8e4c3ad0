import { isEmpty, type Expr } from './expression.js';

const ONE: Expr = { kind: 'literal', value: true };

/**
 * For a result that yields nothing but the item itself, as `return $a` does, gives an expression that yields `true`
 * wherever the result yields the item. Gives undefined for any other result.
 */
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
