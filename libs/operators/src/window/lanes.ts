import { textOf, type Atomic } from '#batch';
import type { Aggregator } from '#functions';
import { RUN_LIMITS } from '../limits.js';
import type { StateEntries } from '../operator.js';
import { Holdings } from './holdings.js';
import { Lane, rankOf, type LaneHeader, type Slice, type SliceObserver } from './lane.js';
import type { KeyedSlice } from './spill.js';

/** Keys are told apart by their text, and sort by it, field after field. */
export function keyTextOf(keys: readonly Atomic[]): string {
  if (keys.length === 1) return textOf(keys[0]);
  // JSON's strings can hold the separator too.
  return keys.map((key) => textOf(key).replaceAll('\0', '\0\x01')).join('\0\0');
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
export class Lanes implements SliceObserver {
  readonly holdings: Holdings;
  readonly #byKey = new Map<string, Lane>();
  readonly #journal: Journal | undefined;
  #lastId = 0;

  /** With `saved`, the lanes start from a checkpoint and keep track of changes for the next. */
  constructor(
    private readonly aggregators: readonly Aggregator[],
    saved?: StateEntries,
  ) {
    this.holdings = new Holdings(aggregators);
    this.#journal = saved && new Journal();
    if (saved) this.#restore(saved);
  }

  /** The lane for keys that are about to get an item. Throws if there are too many. */
  open(keys: readonly Atomic[]): Lane {
    const text = keyTextOf(keys);
    let lane = this.#byKey.get(text);
    if (lane === undefined) {
      if (this.#byKey.size >= RUN_LIMITS.windowKeys)
        throw new Error(
          `the query has open windows for more than ${RUN_LIMITS.windowKeys} keys; use fewer keys, or a shorter time window`,
        );
      lane = this.#create(++this.#lastId, keys, text);
    }
    this.#journal?.lanes.set(lane, true);
    return lane;
  }

  all(): Iterable<Lane> {
    return this.#byKey.values();
  }

  changed(lane: Lane, slice: Slice): void {
    this.holdings.countSlice(slice);
    this.#journal?.changed(lane, slice);
  }

  removed(lane: Lane, slice: Slice): void {
    this.holdings.add(-slice.values);
    this.#journal?.removed(lane, slice);
  }

  /** Call after closing a time window: a lane without items is forgotten. */
  settle(lane: Lane): void {
    const isKept = lane.nextWindow !== Infinity;
    if (!isKept) {
      this.#byKey.delete(lane.keyText);
      this.holdings.countLane(lane, -1);
    }
    this.#journal?.lanes.set(lane, isKept);
  }

  /** Gives up the slices that are in no window after `index`. Only while no window has closed. */
  takeSlicesUpTo(index: number): KeyedSlice[] {
    const taken: KeyedSlice[] = [];
    for (const lane of this.all()) {
      const slices = lane.takeSlicesUpTo(index);
      for (const slice of slices) taken.push({ keys: lane.keys, slice });
      if (slices.length > 0) this.settle(lane);
    }
    return taken;
  }

  drainInto(changes: StateEntries): void {
    this.#journal?.drainInto(changes);
  }

  #create(id: number, keys: readonly Atomic[], text: string): Lane {
    const lane = new Lane(id, keys, text, this.aggregators, this);
    this.holdings.countLane(lane, 1);
    this.#byKey.set(text, lane);
    return lane;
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
      const lane = this.#create(Number(id), header.keys, keyTextOf(header.keys));
      const own = slices.get(id) ?? [];
      lane.restore(header, own);
      for (const { values } of own) this.holdings.add(values);
      this.#lastId = Math.max(this.#lastId, lane.id);
    }
  }
}
