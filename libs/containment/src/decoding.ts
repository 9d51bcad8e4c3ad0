import { keepsAllColumns, stagesOf, occurrencesOf, type FieldsRead, type Expr, type Query, type Sieve } from '#plan';
import { columnsOf, fieldsReadBy } from './need.js';

/* Only Avro is decoded in part, and its items are packets. An item that is only handed on whole needs no decoding. */

/** If a query only filters its items and hands them on whole, gives an expression that counts how often it does. */
function itemOccurrencesOf({ plan: { input, result } }: Query): Expr | undefined {
  return stagesOf(input).every(({ kind }) => kind === 'scan' || kind === 'filter') ? occurrencesOf(result) : undefined;
}

/** Whether a query's results are its input items themselves, whose packets must therefore be kept. */
export function handsOnItems(query: Query): boolean {
  return itemOccurrencesOf(query) !== undefined;
}

/** The fields that have to be decoded for a query. */
export function decodedFor(query: Query, scan = 0): FieldsRead {
  return fieldsReadBy(
    { ...query, plan: { ...query.plan, result: itemOccurrencesOf(query) ?? query.plan.result } },
    scan,
  );
}

export function testedColumnsOf({ terms, clocks }: Sieve): Sieve['columns'] {
  return columnsOf([...terms.flat(), ...clocks.map(({ time }) => time)]);
}

export function decodedForSieve(sieve: Sieve): FieldsRead {
  return keepsAllColumns(sieve) ? { ...sieve, columns: testedColumnsOf(sieve) } : sieve;
}
