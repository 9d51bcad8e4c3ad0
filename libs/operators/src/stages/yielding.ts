import { setImmediate } from 'node:timers/promises';
import { IntList } from '#batch';
import type { RowScope } from '../expressions/scope.js';
import { RUN_LIMITS } from '../limits.js';
import type { Operator, RowSelection } from '../core/operator.js';

/**
 * Works through rows in groups, and lets other queries run between those. An item may meet thousands of a catalogue's
 * rows, so a whole batch would hold the thread too long.
 */
export async function forEachYielding(
  rows: Int32Array,
  scope: RowScope,
  work: (rows: Int32Array) => void,
): Promise<void> {
  for (let start = 0; start < rows.length; start += RUN_LIMITS.itemsBetweenYields) {
    if (start > 0) await setImmediate();
    scope.work.resumeAfterYield();
    work(rows.subarray(start, start + RUN_LIMITS.itemsBetweenYields));
  }
}

export function yieldingFilter(filter: Operator<RowSelection>, scope: RowScope): Operator {
  return {
    async push({ batch, rows }) {
      const kept = new IntList();
      await forEachYielding(rows, scope, (some) =>
        filter.push({ batch, rows: some }).rows.forEach((row) => kept.push(row)),
      );
      return { batch, rows: kept.view() };
    },
  };
}
