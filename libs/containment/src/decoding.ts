import { keepsAllColumns, stagesOf, tallyOf, type FieldsRead, type Query, type Sieve } from '#plan';
import { columnsOf, fieldsReadBy } from './need.js';

/* Only Avro is decoded in part, and its items are packets. So an item that is merely handed on whole needs no decoding. */

/** The fields that a query reads, if its whole items are written as packets. */
export function decodedFor(query: Query, scan = 0): FieldsRead {
  const { input, result } = query.plan;
  const isOnItems = stagesOf(input).every(({ kind }) => kind === 'scan' || kind === 'filter');
  return fieldsReadBy(
    { ...query, plan: { ...query.plan, result: (isOnItems ? tallyOf(result) : undefined) ?? result } },
    scan,
  );
}

export function testedColumnsOf({ terms, clocks }: Sieve): Sieve['columns'] {
  return columnsOf([...terms.flat(), ...clocks.map(({ time }) => time)]);
}

export function decodedForSieve(sieve: Sieve): FieldsRead {
  return keepsAllColumns(sieve) ? { ...sieve, columns: testedColumnsOf(sieve) } : sieve;
}
