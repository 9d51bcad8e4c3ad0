import type { Batch } from '#batch';
import { equalityKeys } from '#functions';
import type { Expr, JoinLink, JoinSpec } from '#plan';
import { compilePosition } from '../expressions/angles.js';
import { columnOf, isPlain } from '../expressions/columns.js';
import { compiler } from '../expressions/compiler.js';
import type { Evaluate, RowScope } from '../expressions/scope.js';
import { compileNumeric, compileValues } from '../expressions/values.js';

/** The key of a list or an ambiguous date, which may be equal to several others. */
export const ANY_KEY = Symbol();
export type JoinKey = number | string | typeof ANY_KEY;
export type JoinPosition = readonly [ra: number, dec: number];

const NO_VALUES: JoinEntry['values'] = [];

/** An item that a join holds, with the values by which it is matched. */
export class JoinEntry {
  /** Whether the item came further behind its stream's clock than the lateness allows. */
  isLate = false;
  /** Whether the item has left the join. */
  isGone = false;
  /** The chunk that has the item, which is told when the item leaves. */
  holder: { release(): void } | undefined;

  constructor(
    public batch: Batch,
    public row: number,
    readonly time: number,
    /** For each link, the item's key, position or end of span. Undefined if it only ends an interval event. */
    readonly values: readonly (JoinKey | JoinPosition | undefined)[] | undefined,
    /** The key of an interval event, which lasts until the next event with that key. */
    readonly key: JoinKey,
  ) {}

  leave(): void {
    this.isGone = true;
    this.holder?.release();
  }
}

function compileKey(expr: Expr): Evaluate<JoinKey | undefined> {
  const values = compileValues(expr, compiler);
  const columnIn = columnOf(expr, true);
  return (scope) => {
    const number = columnIn ? columnIn(scope.batch).number(scope.row) : NaN;
    if (isPlain(number)) return number + 0;
    const found = values(scope).flatMap(equalityKeys);
    return found.length === 0 ? undefined : found.length === 1 ? found[0] : ANY_KEY;
  };
}

function compileLink(link: JoinLink, member: number): Evaluate<JoinKey | JoinPosition | undefined> | undefined {
  const end = [link.from, link.to].indexOf(member);
  if (end < 0 || link.kind === 'band') return undefined;
  if (link.kind === 'equal') return compileKey(link.values[end]);
  if (link.kind === 'near') return compilePosition(link.places[end], compiler);
  if (end === 1) return undefined;
  const until = compileNumeric(link.until, compiler);
  return (scope) => {
    const time = Number(until(scope));
    return Number.isNaN(time) ? undefined : time;
  };
}

/**
 * Compiles the making of an entry for the scope's row. A snapshot event that can join nothing gets no entry.
 * `isSelected` says whether the row has passed its filters.
 */
export function compileEntry(
  { members, links }: JoinSpec,
  member: number,
): (scope: RowScope, time: number, isSelected: boolean) => JoinEntry | undefined {
  const { interval } = members[member];
  const linked = links.map((link) => compileLink(link, member));
  const keyOf = interval?.key && compileKey(interval.key);
  const valuesOf = (scope: RowScope): JoinEntry['values'] => {
    const values = new Array<JoinKey | JoinPosition | undefined>(linked.length);
    for (let i = 0; i < values.length; i++)
      if (linked[i] && (values[i] = linked[i]?.(scope)) === undefined) return undefined;
    return values;
  };
  const hasValues = linked.some(Boolean);
  return (scope, time, isSelected) => {
    const values = !isSelected ? undefined : hasValues ? valuesOf(scope) : NO_VALUES;
    return values || interval ? new JoinEntry(scope.batch, scope.row, time, values, keyOf?.(scope) ?? '') : undefined;
  };
}
