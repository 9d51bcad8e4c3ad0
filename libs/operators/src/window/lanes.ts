import { textOf, type Atomic } from '#batch';
import type { Aggregator } from '#functions';
import type { StateEntries } from '../state.js';
import { Lane, rankOf, type LaneHeader, type Slice, type SliceObserver } from './lane.js';

export const WINDOW_KEYS_MAX = 1_000_000;

/** Keys are told apart by their text, and sort by it, field after field. */
export function keyText(keys: readonly Atomic[]): string {
  return keys.length === 1 ? textOf(keys[0]) : keys.map(textOf).join('\0');
}

/** Notes what changed since the last checkpoint, so that its size follows the items and not the windows' size. */
class Journal implements SliceObserver {
  readonly lanes = new Map<Lane, boolean>();
  readonly #slices = new Map<Slice, Lane>();
  readonly #removed = new Set<string>();

  changed(lane: Lane, slice: Slice): void {
    this.#slices.set(slice, lane);
  }

  removed(lane: Lane, slice: Slice): void {
    this.#slices.delete(slice);
    this.#removed.add(`slice/${lane.id}/${rankOf(slice)}`);
  }

  drainInto(changes: StateEntries): void {
    for (const key of this.#removed) changes.set(key, undefined);
    for (const [slice, lane] of this.#slices) changes.set(`slice/${lane.id}/${rankOf(slice)}`, slice);
    for (const [lane, isKept] of this.lanes) changes.set(`lane/${lane.id}`, isKept ? lane.header() : undefined);
    for (const collection of [this.#removed, this.#slices, this.lanes]) collection.clear();
  }
}

/** A window operator's lanes, by key. */
export class Lanes {
  readonly #byKey = new Map<string, Lane>();
  readonly #journal: Journal | undefined;
  #lastId = 0;

  /** With `saved`, the lanes start from a checkpoint and keep track of changes for the next. */
  constructor(
    private readonly aggregators: readonly Aggregator[],
    saved?: StateEntries,
  ) {
    this.#journal = saved && new Journal();
    if (saved) this.#restore(saved);
  }

  /** The lane for keys that are about to get an item; undefined if there are too many. */
  open(keys: readonly Atomic[]): Lane | undefined {
    const text = keyText(keys);
    let lane = this.#byKey.get(text);
    if (lane === undefined) {
      if (this.#byKey.size >= WINDOW_KEYS_MAX) return undefined;
      lane = new Lane(++this.#lastId, keys, this.aggregators, this.#journal);
      this.#byKey.set(text, lane);
    }
    this.#journal?.lanes.set(lane, true);
    return lane;
  }

  /** The lanes that have items in a window up to `index`, in the order of their keys. */
  due(index: number): Lane[] {
    const due: [string, Lane][] = [];
    for (const entry of this.#byKey) if (entry[1].nextWindow <= index) due.push(entry);
    return due.sort(([a], [b]) => (a < b ? -1 : 1)).map(([, lane]) => lane);
  }

  /** Call after closing a time window: a lane without items is forgotten. */
  settle(lane: Lane): void {
    const isKept = lane.nextWindow !== Infinity;
    if (!isKept) this.#byKey.delete(keyText(lane.keys));
    this.#journal?.lanes.set(lane, isKept);
  }

  drainInto(changes: StateEntries): void {
    this.#journal?.drainInto(changes);
  }

  #restore(saved: StateEntries): void {
    const slices = new Map<string, Slice[]>();
    const headers = new Map<string, LaneHeader>();
    for (const [key, value] of saved) {
      const [kind, id] = key.split('/');
      if (kind === 'lane') headers.set(id, value as LaneHeader);
      if (kind === 'slice') (slices.get(id) ?? slices.set(id, []).get(id))?.push(value as Slice);
    }
    for (const [id, header] of headers) {
      const lane = new Lane(Number(id), header.keys, this.aggregators, this.#journal);
      lane.restore(header, slices.get(id) ?? []);
      this.#byKey.set(keyText(header.keys), lane);
      this.#lastId = Math.max(this.#lastId, lane.id);
    }
  }
}
