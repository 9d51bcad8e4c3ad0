import type { LatePolicy } from '#plan';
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
  readonly revision?: number;
}

export interface Timing {
  /** The stream's lateness in tenths, or undefined if it declares none. */
  readonly lateness?: number;
  readonly late?: LatePolicy;
  /** How many of the first items are finite input. */
  readonly finiteItems?: number;
}

interface Windows {
  readonly windows: readonly Window[];
  /** The items that were dropped from a window that had closed. */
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

function timeWindows(query: WindowQuery, items: readonly Tree[], timing: Timing): Windows {
  const heldItems = timing.lateness === undefined ? (timing.finiteItems ?? 0) : 0;
  const all = new Map<string, Window>();
  const changed = new Set<Window>();
  const rows: Window[] = [];
  let latest = -Infinity;
  /** The windows that start up to here have closed. Times and bounds are in tenths until a row is given. */
  let closed = -Infinity;
  let late = 0;

  // All windows have one size, so the corrected ones come before those that close for the first time.
  const closeUpTo = (start: number) => {
    if (start <= closed) return;
    closed = start;
    for (const window of [...changed].filter((own) => own.start <= closed).sort(byStartAndKeys)) {
      const { keys, members } = window;
      const place = { start: window.start / 10, end: window.end / 10, keys };
      const revision = rows.filter((row) => row.start === place.start && row.keys === keys).length;
      rows.push({ ...place, members: [...members], revision });
      changed.delete(window);
    }
  };
  const followClock = () =>
    closeUpTo(Math.floor((latest - (timing.lateness ?? 0) - query.size) / query.step) * query.step);

  items.forEach((item, index) => {
    if (index === heldItems) followClock();
    const seconds = oneNumber(at([item], 't'));
    if (seconds === undefined) return;
    const time = Math.round(Number(seconds) * 10);
    latest = Math.max(latest, time);
    if (index >= heldItems) followClock();
    if (!holds(query.predicate, { '.': item })) return;
    const starts = Array.from({ length: query.size }, (_, back) => time - back).filter((t) => t % query.step === 0);
    const joined = starts.filter((start) => start > closed || timing.late !== 'drop');
    if (joined.length < starts.length) late++;
    const keys = keysOf(item, query);
    if (!keys) return;
    for (const start of joined) {
      const id = [start, ...keys].join();
      const window = all.get(id) ?? { start, end: start + query.size, keys, members: [] };
      window.members.push(item);
      all.set(id, window);
      changed.add(window);
    }
  });
  closeUpTo(Infinity);
  return { windows: rows, late };
}

function windowsOf(query: WindowQuery, items: readonly Tree[], timing: Timing): Windows {
  if (query.over === 'time') return timeWindows(query, items, timing);
  const members = items.filter((item) => holds(query.predicate, { '.': item }));
  const whole = { start: 0, end: 0, keys: [], members };
  return { windows: query.over === 'count' ? countWindows(query, members) : [whole], late: 0 };
}

function resultOf(query: WindowQuery, { start, end, revision = 0, keys, members }: Window): string {
  const aggregates = query.aggregates.map(({ name, fields }) => aggregateOf(name, at(members, ...fields)));
  const ends = [members.slice(0, 1), members.slice(-1)].map((item) => at(item, 'en')[0]?.value);
  const values: (Value | undefined)[] = query.isBound
    ? [start, end, revision, ...keys, ...ends, ...aggregates]
    : aggregates;
  return element('w', values.map((value) => element('v', value === undefined ? '' : show(value))).join(''));
}

export function evaluateWindows(
  query: WindowQuery,
  items: readonly Fields[],
  format: ItemFormat,
  timing: Timing,
): { results: string[]; late: number } {
  const trees = items.map((item) => toTree('photon', item, format));
  const { windows, late } = windowsOf(query, trees, timing);
  return { results: windows.map((window) => resultOf(query, window)), late };
}
