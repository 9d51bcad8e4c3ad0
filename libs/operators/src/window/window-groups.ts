import { textOf, type Atomic } from '#batch';
import type { Aggregator } from '#functions';
import { RUN_LIMITS } from '../limits.js';
import type { StateEntries } from '../core/operator.js';
import { WindowMemory } from './window-memory.js';
import { WindowGroup, rankOf, type GroupHeader, type Slice, type SliceObserver } from './window-group.js';
import type { KeyedSlice } from './spill.js';

/** The text by which keys are told apart and sorted, field after field. */
export function keyTextOf(keys: readonly Atomic[]): string {
  if (keys.length === 1) return textOf(keys[0]);
  // The separator is escaped, since JSON's strings can hold it too.
  return keys.map((key) => textOf(key).replaceAll('\0', '\0\x01')).join('\0\0');
}

/**
 * Notes what has changed since the last checkpoint, so that a checkpoint's size follows the items and not the windows'
 * size. A group is stored under `lane/ID`, and its slices under `slice/ID/RANK`.
 */
class Journal implements SliceObserver {
  readonly groups = new Map<WindowGroup, boolean>();
  readonly #slices = new Map<Slice, WindowGroup>();
  readonly #removed = new Set<string>();

  changed(group: WindowGroup, slice: Slice): void {
    this.#slices.set(slice, group);
  }

  removed(group: WindowGroup, slice: Slice): void {
    this.#slices.delete(slice);
    this.#removed.add(`slice/${group.id}/${rankOf(slice)}`);
  }

  drainInto(changes: StateEntries): void {
    for (const key of this.#removed) changes.set(key, undefined);
    for (const [slice, group] of this.#slices) changes.set(`slice/${group.id}/${rankOf(slice)}`, slice);
    for (const [group, isKept] of this.groups) changes.set(`lane/${group.id}`, isKept ? group.header() : undefined);
    for (const collection of [this.#removed, this.#slices, this.groups]) collection.clear();
  }
}

/** A window operator's open windows, in one group for each key. */
export class WindowGroups implements SliceObserver {
  readonly memory: WindowMemory;
  readonly #byKey = new Map<string, WindowGroup>();
  readonly #journal: Journal | undefined;
  #lastId = 0;

  /** With `saved`, the groups start from a checkpoint and track their changes for the next. */
  constructor(
    private readonly aggregators: readonly Aggregator[],
    saved?: StateEntries,
  ) {
    this.memory = new WindowMemory(aggregators);
    this.#journal = saved && new Journal();
    if (saved) this.#restore(saved);
  }

  /** The group for keys that are about to get an item. Throws if there are too many keys. */
  open(keys: readonly Atomic[]): WindowGroup {
    const text = keyTextOf(keys);
    let group = this.#byKey.get(text);
    if (group === undefined) {
      if (this.#byKey.size >= RUN_LIMITS.windowKeys)
        throw new Error(
          `the query has open windows for more than ${RUN_LIMITS.windowKeys} keys; use fewer keys, or a shorter time window`,
        );
      group = this.#create(++this.#lastId, keys, text);
    }
    this.#journal?.groups.set(group, true);
    return group;
  }

  all(): Iterable<WindowGroup> {
    return this.#byKey.values();
  }

  changed(group: WindowGroup, slice: Slice): void {
    this.memory.countSlice(slice);
    this.#journal?.changed(group, slice);
  }

  removed(group: WindowGroup, slice: Slice): void {
    this.memory.add(-slice.values);
    this.#journal?.removed(group, slice);
  }

  /** Notes that a group's time window has closed. A group that has no items left is removed. */
  settle(group: WindowGroup): void {
    const isKept = group.nextWindow !== Infinity;
    if (!isKept) {
      this.#byKey.delete(group.keyText);
      this.memory.countGroup(group, -1);
    }
    this.#journal?.groups.set(group, isKept);
  }

  /** Removes and returns the slices that are in no window after `index`. No window may have closed yet. */
  takeSlicesUpTo(index: number): KeyedSlice[] {
    const taken: KeyedSlice[] = [];
    for (const group of this.all()) {
      const slices = group.takeSlicesUpTo(index);
      for (const slice of slices) taken.push({ keys: group.keys, slice });
      if (slices.length > 0) this.settle(group);
    }
    return taken;
  }

  drainInto(changes: StateEntries): void {
    this.#journal?.drainInto(changes);
  }

  #create(id: number, keys: readonly Atomic[], text: string): WindowGroup {
    const group = new WindowGroup(id, keys, text, this.aggregators, this);
    this.memory.countGroup(group, 1);
    this.#byKey.set(text, group);
    return group;
  }

  #restore(saved: StateEntries): void {
    const slices = new Map<string, Slice[]>();
    const headers = new Map<string, GroupHeader>();
    for (const [key, value] of saved) {
      const [kind, id] = key.split('/');
      if (kind === 'lane') headers.set(id, value as GroupHeader);
      if (kind === 'slice') (slices.get(id) ?? slices.set(id, []).get(id))?.push(value as Slice);
    }
    for (const [id, header] of headers) {
      const group = this.#create(Number(id), header.keys, keyTextOf(header.keys));
      const own = slices.get(id) ?? [];
      group.restore(header, own);
      for (const { values } of own) this.memory.add(values);
      this.#lastId = Math.max(this.#lastId, group.id);
    }
  }
}
