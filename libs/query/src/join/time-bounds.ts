import type { Expr } from '#plan';
import { expressionOf, linearSumOf, scaled, sum, type LinearSum, type LinearTerm } from './linear-sum.js';
import { ownerOf, type JoinStream } from './join-stream.js';

/** A value of one member's item. */
export interface Quantity {
  readonly member: number;
  readonly terms: readonly LinearTerm[];
  readonly expr: Expr;
}

/** A bound which says that `to` is at most `from` plus `most`. */
export interface TimeBound {
  readonly from: Quantity;
  readonly to: Quantity;
  readonly most: number;
  readonly isEquality: boolean;
}

/** Removes an `abs` from a sum. The sums that it gives are at most 0 whenever the given one is. */
function withoutAbs(form: LinearSum): LinearSum[] {
  const found = form.terms.find(([factor, atom]) => factor > 0 && atom.kind === 'call' && atom.name === 'abs');
  if (found?.[1].kind !== 'call') return [form];
  const rest = { ...form, terms: form.terms.filter((term) => term !== found) };
  const inside = linearSumOf(found[1].operands[0]);
  return [1, -1].map((sign) => sum(rest, scaled(inside, sign * found[0])));
}

/** Gives the bound between two members that follows from a sum being at most 0, if there is one. */
function boundOf({ terms, constant }: LinearSum, isEquality: boolean, streams: readonly JoinStream[]): TimeBound[] {
  const byMember = new Map<number, LinearTerm[]>();
  for (const [factor, atom] of terms.filter(([own]) => own !== 0)) {
    const [member, own] = ownerOf(atom, streams) ?? [];
    if (member === undefined || !own || !Number.isFinite(factor)) return [];
    byMember.set(member, [...(byMember.get(member) ?? []), [factor, own]]);
  }
  const parts = [...byMember].sort(([a], [b]) => a - b);
  const [to, from] = [1, -1].map((sign) => parts.find(([, [[factor]]]) => Math.sign(factor) === sign));
  if (parts.length !== 2 || !to || !from) return [];
  const [, [[unit]]] = parts.find(([, own]) => own.length === 1) ?? parts[0];
  const quantityOf = ([member, own]: [number, LinearTerm[]], sign: number): Quantity => {
    const inUnit = own.map(([factor, atom]): LinearTerm => [(sign * factor) / Math.abs(unit), atom]);
    return { member, terms: inUnit, expr: expressionOf(inUnit) };
  };
  const most = -constant / Math.abs(unit) + 0;
  return Number.isFinite(most) ? [{ from: quantityOf(from, -1), to: quantityOf(to, 1), most, isEquality }] : [];
}

/** Lists the bounds that a test puts on the difference between values of two members. */
export function boundsOf(test: Expr, streams: readonly JoinStream[]): TimeBound[] {
  if (test.kind !== 'compare' || test.operator === '!=') return [];
  const difference = sum(linearSumOf(test.left), scaled(linearSumOf(test.right), -1));
  const signs = test.operator === '=' ? [1, -1] : test.operator[0] === '<' ? [1] : [-1];
  return signs
    .flatMap((sign) => withoutAbs(scaled(difference, sign)))
    .flatMap((form) => boundOf(form, test.operator === '=', streams));
}
