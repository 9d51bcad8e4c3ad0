import { setImmediate } from 'node:timers/promises';
import { IntList } from '#batch';
import type { Scope } from '../expressions/scope.js';
import { RUN_LIMITS } from '../limits.js';
import type { Operator, Selection } from '../operator.js';

/** An item may meet thousands of a catalogue's rows, so a batch of them is too much to do without letting others in. */
export async function inTurns(rows: Int32Array, scope: Scope, work: (rows: Int32Array) => void): Promise<void> {
  for (let start = 0; start < rows.length; start += RUN_LIMITS.itemsPerTurn) {
    if (start > 0) await setImmediate();
    scope.work.startTurn();
    work(rows.subarray(start, start + RUN_LIMITS.itemsPerTurn));
  }
}

export function filterInTurns(filter: Operator<Selection>, scope: Scope): Operator {
  return {
    async push({ batch, rows }) {
      const kept = new IntList();
      await inTurns(rows, scope, (some) => filter.push({ batch, rows: some }).rows.forEach((row) => kept.push(row)));
      return { batch, rows: kept.view() };
    },
  };
}
