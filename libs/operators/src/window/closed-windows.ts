import type { Atomic } from '#batch';
import { RUN_LIMITS } from '../limits.js';
import type { StateEntries } from '../core/operator.js';
import { Heap } from './heap.js';
import { CHARACTERS_PER_VALUE, type WindowMemory } from './window-memory.js';
import { rankOf, type CollectedSlice } from './window-group.js';
import { keyTextOf } from './window-groups.js';

const ENTRY_PREFIX = 'closed/';
/** A closed window is one entry of a checkpoint, and those are limited in size. */
const WINDOW_VALUES_MAX = RUN_LIMITS.closedWindowCharacters / CHARACTERS_PER_VALUE;

/** One key's window after it has closed, as a checkpoint holds it. */
export interface ClosedWindow {
  readonly id: number;
  /** The window's number in the grid. */
  readonly index: number;
  readonly keys: readonly Atomic[];
  /** A partial result for each aggregate, over the whole window. */
  readonly states: unknown[];
  /** The values that are kept for plugins, oldest slice first. */
  readonly slices: CollectedSlice[];
  /** How many rows the window has given, which is the revision of its next one. */
  rows: number;
  /** Whether a late item has changed the window since its last row. */
  isStale: boolean;
  /** How much the window counts towards the limit on kept values. */
  values: number;
}

export type WindowContents = Pick<ClosedWindow, 'index' | 'keys' | 'states' | 'slices'>;

/** Finds a closed window's slice for the windows `first` to `last`, and adds it if it is missing. */
export function sliceIn({ slices }: ClosedWindow, first: number, last: number): CollectedSlice {
  const rank = rankOf({ first, last });
  const place = slices.findLastIndex((slice) => rankOf(slice) <= rank);
  if (place >= 0 && rankOf(slices[place]) === rank) return slices[place];
  slices.splice(place + 1, 0, { first, last });
  return slices[place + 1];
}

/** The newest closed windows of a query, which are kept so that late items can correct them. */
export class ClosedWindows {
  /** The windows by their index, and then by their key's text. */
  readonly #byIndex = new Map<number, Map<string, ClosedWindow>>();
  readonly #indexes = new Heap<number>((a, b) => a < b);
  readonly #stale = new Map<ClosedWindow, string>();
  /** The changes since the last checkpoint, by id. A window that has gone is `undefined`. */
  readonly #changes: Map<number, ClosedWindow | undefined> | undefined;
  #lastId = 0;
  /** Windows with higher ids are in no checkpoint yet. */
  #lastSavedId = 0;
  #values = 0;
  /** The newest index of a window that is too large to keep. */
  #oversized = -Infinity;

  /** With `saved`, the windows start from a checkpoint and track their changes for the next. */
  constructor(
    private readonly memory: Pick<WindowMemory, 'valuesOf'>,
    saved?: StateEntries,
  ) {
    this.#changes = saved && new Map();
    for (const [key, value] of saved ?? []) {
      if (!key.startsWith(ENTRY_PREFIX)) continue;
      const window = value as ClosedWindow;
      const keyText = keyTextOf(window.keys);
      this.#insert(window, keyText);
      if (window.isStale) this.#stale.set(window, keyText);
      this.#values += window.values;
      this.#lastId = Math.max(this.#lastId, window.id);
    }
    this.#lastSavedId = this.#lastId;
  }

  get hasStale(): boolean {
    return this.#stale.size > 0;
  }

  get isOverLimit(): boolean {
    return (
      this.#byIndex.size > RUN_LIMITS.closedWindows ||
      this.#values > RUN_LIMITS.closedWindowValues ||
      (this.#indexes.first ?? Infinity) <= this.#oversized
    );
  }

  find(index: number, keyText: string): ClosedWindow | undefined {
    return this.#byIndex.get(index)?.get(keyText);
  }

  keep(contents: WindowContents, keyText: string): ClosedWindow {
    const { index, keys, states, slices } = contents;
    const window = { id: ++this.#lastId, index, keys, states, slices, rows: 0, isStale: false, values: 0 };
    this.#insert(window, keyText);
    this.#noteChange(window, keyText);
    return window;
  }

  /** Notes that a late item has been added to a window, which is therefore owed a corrected row. */
  markStale(window: ClosedWindow, keyText: string): void {
    window.isStale = true;
    this.#stale.set(window, keyText);
    this.#noteChange(window, keyText);
  }

  /** Takes the windows that are owed a corrected row, sorted by their index and then their key. */
  takeStale(): ClosedWindow[] {
    const sorted = [...this.#stale].sort(([a, aKey], [b, bKey]) => a.index - b.index || (aKey < bKey ? -1 : 1));
    this.#stale.clear();
    return sorted.map(([window]) => {
      window.isStale = false;
      this.#changes?.set(window.id, window);
      return window;
    });
  }

  /** Forgets the oldest window for all its keys, and returns its index. No window may be stale. */
  forgetOldest(): number {
    const index = this.#indexes.takeFirst() as number;
    for (const { id, values } of this.#byIndex.get(index)?.values() ?? []) {
      this.#values -= values;
      if (id > this.#lastSavedId) this.#changes?.delete(id);
      else this.#changes?.set(id, undefined);
    }
    this.#byIndex.delete(index);
    return index;
  }

  drainInto(changes: StateEntries): void {
    for (const [id, window] of this.#changes ?? []) changes.set(ENTRY_PREFIX + id, window);
    this.#changes?.clear();
    this.#lastSavedId = this.#lastId;
  }

  #insert(window: ClosedWindow, keyText: string): void {
    let byKey = this.#byIndex.get(window.index);
    if (!byKey) {
      byKey = new Map();
      this.#byIndex.set(window.index, byKey);
      this.#indexes.add(window.index);
    }
    byKey.set(keyText, window);
  }

  #noteChange(window: ClosedWindow, keyText: string): void {
    const values = this.memory.valuesOf(window.states, window.slices, keyText);
    this.#values += values - window.values;
    window.values = values;
    if (values > WINDOW_VALUES_MAX) this.#oversized = Math.max(this.#oversized, window.index);
    this.#changes?.set(window.id, window);
  }
}
