import { allOf, anyOf, type Expr, type Step } from './expression.js';
import { printExpr } from './print.js';

/** The time of a window that is fed by a sieve. The step tells which times are too large for the window to count. */
export interface Clock {
  readonly time: Expr;
  readonly step: number;
}

/**
 * The part of a stream that some queries need. They give the same results on it as on the whole stream.
 * More than it asks for never does harm, since each query still runs its own filter.
 */
export interface Sieve {
  /** An item passes if all the tests of any one term hold. */
  readonly terms: readonly (readonly Expr[])[];
  /** Paths of names, each kept with all below it. Attributes start with "@", and the empty path is the whole item. */
  readonly columns: readonly (readonly string[])[];
  /** Leading steps that are taken to stand for the item, or with `needsValue` for a field. Other items pass whole. */
  readonly steps: readonly Step[];
  /** An item that fails the tests still passes if a window would notice that its time is gone. */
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
