import { keepsAllColumns, stagesOf, tallyOf, type Query, type Sieve } from '#plan';
import { columnsOf, needOf } from './need.js';

/* Only Avro is decoded in part, and its items are packets. So an item that is merely handed on whole needs no decoding. */

/** The fields that a query reads, if its whole items are written as packets. */
export function decodedFor(query: Query): Sieve {
  const { input, result } = query.plan;
  const isOnItems = stagesOf(input).every(({ kind }) => kind === 'scan' || kind === 'filter');
  return needOf({ ...query, plan: { ...query.plan, result: (isOnItems ? tallyOf(result) : undefined) ?? result } });
}

export function decodedForSieve(sieve: Sieve): Sieve {
  if (!keepsAllColumns(sieve)) return sieve;
  const operands = [...sieve.terms.flat(), ...sieve.clocks.map(({ time }) => time)];
  return { ...sieve, columns: columnsOf(operands) };
}
