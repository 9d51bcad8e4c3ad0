import { identityOf, type Expr } from '#plan';
import { arithmetic, literal, numberIn } from '../expressions/build.js';

/** These functions leave a number as it is. */
const CONVERSIONS = ['data', 'number', 'xs:double', 'xs:decimal'];

export type LinearTerm = readonly [factor: number, atom: Expr];

/** A sum of terms and a constant. A term's atom is any expression that is not such a sum itself. */
export interface LinearSum {
  readonly terms: readonly LinearTerm[];
  readonly constant: number;
}

export function scaled({ terms, constant }: LinearSum, by: number): LinearSum {
  return { terms: terms.map(([factor, atom]) => [factor * by, atom]), constant: constant * by };
}

export function sum(a: LinearSum, b: LinearSum): LinearSum {
  const terms = [...a.terms];
  for (const [factor, atom] of b.terms) {
    const known = terms.findIndex(([, other]) => identityOf(atom) === identityOf(other));
    if (known < 0) terms.push([factor, atom]);
    else terms[known] = [terms[known][0] + factor, atom];
  }
  return { terms, constant: a.constant + b.constant };
}

export function linearSumOf(expr: Expr): LinearSum {
  const number = numberIn(expr);
  if (number !== undefined) return { terms: [], constant: Number(number) };
  if (expr.kind === 'call' && CONVERSIONS.includes(expr.name) && expr.operands[0].kind !== 'literal')
    return linearSumOf(expr.operands[0]);
  if (expr.kind === 'arithmetic') {
    const { operator } = expr;
    const left = linearSumOf(expr.left);
    const right = linearSumOf(expr.right);
    if (operator === '+' || operator === '-') return sum(left, scaled(right, operator === '+' ? 1 : -1));
    if (operator === '*' && left.terms.length === 0) return scaled(right, left.constant);
    if (operator === '*' && right.terms.length === 0) return scaled(left, right.constant);
    if (operator === 'div' && right.terms.length === 0 && right.constant !== 0) return scaled(left, 1 / right.constant);
  }
  return { terms: [[1, expr]], constant: 0 };
}

/** Builds the sum of these terms, of which there must be at least one. */
export function expressionOf(terms: readonly LinearTerm[]): Expr {
  return terms
    .map(([factor, atom]) => (factor === 1 ? atom : arithmetic('*', literal(factor), atom)))
    .reduce((left, right) => arithmetic('+', left, right));
}
