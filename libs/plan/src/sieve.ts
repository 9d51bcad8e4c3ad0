import { allOf, anyOf, type Expr, type PathStep } from './expression.js';
import { printExpr } from './print.js';

/** The time of a window that reads a sieve's items. The step tells which times are too large for the window. */
export interface Clock {
  readonly time: Expr;
  readonly step: number;
}

/**
 * A sieve describes the items and columns of a stream that some queries need. They give the same results on that part
 * as on the whole stream. Passing more never does harm, since each query still runs its own filter.
 */
export interface Sieve {
  /** An item passes if all the tests of any one term hold. */
  readonly terms: readonly (readonly Expr[])[];
  /** The paths to keep, each with all below it. Attributes start with "@", and the empty path is the whole item. */
  readonly columns: readonly (readonly string[])[];
  /** The leading steps that are assumed to name the item, or with `needsValue` a field. Other items pass whole. */
  readonly steps: readonly PathStep[];
  /** An item that fails the tests still passes if one of these windows would notice that its time is missing. */
  readonly clocks: readonly Clock[];
}

export type FieldsRead = Pick<Sieve, 'columns' | 'steps'>;

export const WHOLE_STREAM: Sieve = { terms: [[]], columns: [[]], steps: [], clocks: [] };

export function keepsAllItems({ terms }: Sieve): boolean {
  return terms.some((term) => term.length === 0);
}

export function keepsAllColumns({ columns }: Sieve): boolean {
  return columns.some((column) => column.length === 0);
}

export function isWholeStream(sieve: Sieve): boolean {
  return keepsAllItems(sieve) && keepsAllColumns(sieve);
}

export function printSieve(sieve: Sieve): string {
  if (isWholeStream(sieve)) return 'the whole stream';
  const columns = sieve.columns.map((column) => column.join('/')).join(', ');
  const items = keepsAllItems(sieve) ? 'all items' : `items where ${printExpr(anyOf(sieve.terms.map(allOf)))}`;
  return keepsAllColumns(sieve) ? `whole ${items}` : `${columns || 'no values'} of ${items}`;
}
