import { aggregateOf, follow, holds, oneNumber, toTree, valuesOf, type Tree } from './evaluate.js';
import { element, type Fields, type ItemFormat } from './items.js';
import type { WindowQuery } from './syntax.js';
import { show, type Value } from './values.js';

/* The section "Windows" of docs/wxquery.md, by brute force: each window is a list of its items. */

interface Window {
  readonly start: number;
  readonly end: number;
  readonly keys: readonly string[];
  readonly members: Tree[];
}

interface Windows {
  readonly windows: readonly Window[];
  /** The items that came too late for a window. */
  readonly late: number;
}

function at(items: readonly Tree[], ...names: string[]): Tree[] {
  return follow(
    items,
    names.map((name) => ({ name })),
  );
}

function keysOf(item: Tree, query: WindowQuery): string[] | undefined {
  const keys = query.keys.map((name) => valuesOf(at([item], name)));
  return keys.every((values) => values.length === 1) ? keys.flat().map(show) : undefined;
}

function countWindows(query: WindowQuery, members: readonly Tree[]): Window[] {
  return members.flatMap((item, index) => {
    const keys = keysOf(item, query);
    const soFar = members.slice(0, index + 1).filter((other) => keysOf(other, query)?.join() === keys?.join());
    const start = soFar.length - query.size;
    if (!keys || start < 0 || start % query.step !== 0) return [];
    return [{ start, end: soFar.length, keys, members: soFar.slice(start) }];
  });
}

function byStartAndKeys(a: Window, b: Window): number {
  const differing = a.keys.findIndex((key, index) => key !== b.keys[index]);
  return a.start - b.start || (a.keys[differing] < b.keys[differing] ? -1 : 1);
}

function timeWindows(query: WindowQuery, items: readonly Tree[], lateness: number): Windows {
  const windows = new Map<string, Window>();
  let [clock, late] = [-Infinity, 0];
  for (const item of items) {
    const seconds = oneNumber(at([item], 't'));
    if (seconds === undefined) continue;
    const time = Math.round(Number(seconds) * 10);
    clock = Math.max(clock, time - lateness);
    if (!holds(query.predicate, { '.': item })) continue;
    const starts = Array.from({ length: query.size }, (_, back) => time - back).filter((t) => t % query.step === 0);
    const open = starts.filter((start) => start + query.size > clock);
    if (open.length < starts.length) late++;
    const keys = keysOf(item, query);
    if (!keys) continue;
    for (const start of open) {
      const id = [start, ...keys].join();
      const window = windows.get(id) ?? { start: start / 10, end: (start + query.size) / 10, keys, members: [] };
      window.members.push(item);
      windows.set(id, window);
    }
  }
  // All windows have one size, so they close in the order of their starts.
  return { windows: [...windows.values()].sort(byStartAndKeys), late };
}

function windowsOf(query: WindowQuery, items: readonly Tree[], lateness: number): Windows {
  if (query.over === 'time') return timeWindows(query, items, lateness);
  const members = items.filter((item) => holds(query.predicate, { '.': item }));
  const whole = { start: 0, end: 0, keys: [], members };
  return { windows: query.over === 'count' ? countWindows(query, members) : [whole], late: 0 };
}

function resultOf(query: WindowQuery, { start, end, keys, members }: Window): string {
  const aggregates = query.aggregates.map(({ name, fields }) => aggregateOf(name, at(members, ...fields)));
  const ends = [members.slice(0, 1), members.slice(-1)].map((item) => at(item, 'en')[0]?.value);
  const values: (Value | undefined)[] = query.isBound ? [start, end, ...keys, ...ends, ...aggregates] : aggregates;
  return element('w', values.map((value) => element('v', value === undefined ? '' : show(value))).join(''));
}

/** `lateness` is in tenths. */
export function evaluateWindows(
  query: WindowQuery,
  items: readonly Fields[],
  format: ItemFormat,
  lateness: number,
): { results: string[]; late: number } {
  const trees = items.map((item) => toTree('photon', item, format));
  const { windows, late } = windowsOf(query, trees, lateness);
  return { results: windows.map((window) => resultOf(query, window)), late };
}
