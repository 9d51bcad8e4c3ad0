import type { Atomic } from '#batch';
import type { Aggregator } from '#functions';

/** What a slice keeps for plugins. */
export interface CollectedSlice {
  readonly first: number;
  readonly last: number;
  /** The encoded values, by the index of their aggregate. */
  collected?: Record<number, string>;
}

/** The items between two neighbouring window bounds, which are all in the windows `first` to `last`. */
export interface Slice extends CollectedSlice {
  /** A partial result for each aggregate. */
  readonly states: unknown[];
  /** How much the slice counts towards the limit on a window's memory. */
  values: number;
}

/** A group without its slices, as a checkpoint stores it. */
export interface GroupHeader {
  readonly keys: readonly Atomic[];
  readonly count: number;
  readonly next: number;
  readonly frontLength: number;
  readonly backLength: number;
  readonly backStates: unknown[];
}

export interface SliceObserver {
  changed(group: WindowGroup, slice: Slice): void;
  removed(group: WindowGroup, slice: Slice): void;
}

/** A slice's rank, which grows from each slice to the next. */
export function rankOf({ first, last }: Pick<Slice, 'first' | 'last'>): number {
  return first + last;
}

/** Where a rank belongs in slices that are sorted upwards (direction 1) or downwards (-1). */
function indexOfRank(slices: readonly Slice[], rank: number, direction: 1 | -1): number {
  let low = 0;
  let high = slices.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (direction * (rankOf(slices[middle]) - rank) < 0) low = middle + 1;
    else high = middle;
  }
  return low;
}

/**
 * The open windows of one key, as a queue of slices made of two stacks, so that a result takes two merges however
 * large the window is. Oldest to newest:
 *
 * - `front`, stored newest first. Each slice's states include those of the newer slices in the front.
 * - `back`, whose slices add up to `backStates`. It becomes the front when that runs out.
 * - `pending`: slices that no window has reported yet.
 */
export class WindowGroup {
  /** How many items the group has had, which is a count window's clock. */
  count = 0;
  /** No window before this one is open. */
  next = -Infinity;
  #front: Slice[] = [];
  #back: Slice[] = [];
  #backStates: unknown[];
  #pending: Slice[] = [];

  constructor(
    readonly id: number,
    readonly keys: readonly Atomic[],
    readonly keyText: string,
    private readonly aggregators: readonly Aggregator[],
    private readonly observer: SliceObserver,
  ) {
    this.#backStates = this.#emptyStates();
  }

  /** The first open window that has items, or Infinity if there is none. */
  get nextWindow(): number {
    const oldest = this.#front.at(-1) ?? this.#back.at(0) ?? this.#pending.at(0);
    return oldest ? Math.max(this.next, oldest.first) : Infinity;
  }

  /** The slices of `nextWindow`, oldest first. */
  get nextSlices(): Slice[] {
    const index = this.nextWindow;
    return [...this.#front.toReversed(), ...this.#back, ...this.#pending].filter(({ first }) => first <= index);
  }

  /** Calls `feed` on every set of states that includes the slice `first` to `last`, and returns that slice. */
  add(first: number, last: number, feed: (states: unknown[]) => void): Slice {
    const newest = this.#pending.at(-1);
    if (newest?.first === first && newest.last === last) return this.#feedSlice(newest, feed);
    const rank = rankOf({ first, last });
    const newestReported = this.#back.at(-1) ?? this.#front.at(0);
    if (!newestReported || rank > rankOf(newestReported))
      return this.#feedSlice(this.#pending[this.#ensure(this.#pending, first, last, 1)], feed);
    if (this.#front.length === 0 || rank > rankOf(this.#front[0])) {
      feed(this.#backStates);
      return this.#feedSlice(this.#back[this.#ensure(this.#back, first, last, 1)], feed);
    }
    const index = this.#ensure(this.#front, first, last, -1);
    for (let i = index; i < this.#front.length; i++) this.#feedSlice(this.#front[i], feed);
    return this.#front[index];
  }

  /** Closes `nextWindow` and returns its states. */
  closeNext(): unknown[] {
    const index = this.nextWindow;
    let joining = 0;
    while (joining < this.#pending.length && this.#pending[joining].first <= index) joining++;
    for (const slice of this.#pending.splice(0, joining)) {
      this.#back.push(slice);
      this.#merge(this.#backStates, slice.states);
    }
    const states = this.#emptyStates();
    const oldest = this.#front.at(-1);
    if (oldest) this.#merge(states, oldest.states);
    this.#merge(states, this.#backStates);
    this.next = index + 1;
    this.#dropClosedSlices();
    return states;
  }

  /** Removes and returns the slices that are in no window after `index`. No window may have closed yet. */
  takeSlicesUpTo(index: number): Slice[] {
    const taken = this.#pending.splice(0, this.#pending.findLastIndex(({ last }) => last <= index) + 1);
    for (const slice of taken) this.observer.removed(this, slice);
    return taken;
  }

  header(): GroupHeader {
    const { keys, count, next } = this;
    const frontLength = this.#front.length;
    return { keys, count, next, frontLength, backLength: this.#back.length, backStates: this.#backStates };
  }

  restore({ count, next, frontLength, backLength, backStates }: GroupHeader, slices: readonly Slice[]): void {
    this.count = count;
    this.next = next;
    this.#pending = slices.toSorted((a, b) => rankOf(a) - rankOf(b));
    this.#front = this.#pending.splice(0, frontLength).reverse();
    this.#back = this.#pending.splice(0, backLength);
    this.#backStates = backStates;
  }

  #ensure(slices: Slice[], first: number, last: number, direction: 1 | -1): number {
    const rank = rankOf({ first, last });
    const index = indexOfRank(slices, rank, direction);
    if (index === slices.length || rankOf(slices[index]) !== rank) {
      const states = this.#emptyStates();
      if (slices === this.#front && index > 0) this.#merge(states, slices[index - 1].states);
      if (index === slices.length) slices.push({ first, last, states, values: 0 });
      else slices.splice(index, 0, { first, last, states, values: 0 });
    }
    return index;
  }

  #feedSlice(slice: Slice, feed: (states: unknown[]) => void): Slice {
    feed(slice.states);
    this.observer.changed(this, slice);
    return slice;
  }

  #dropClosedSlices(): void {
    for (let oldest; (oldest = this.#front.at(-1) ?? this.#back.at(0)) && oldest.last < this.next;) {
      if (this.#front.length === 0) this.#turnBackToFront();
      this.#front.pop();
      this.observer.removed(this, oldest);
    }
  }

  #turnBackToFront(): void {
    this.#front = this.#back.reverse();
    this.#back = [];
    this.#backStates = this.#emptyStates();
    for (let i = 1; i < this.#front.length; i++) {
      this.#merge(this.#front[i].states, this.#front[i - 1].states);
      this.observer.changed(this, this.#front[i]);
    }
  }

  #emptyStates(): unknown[] {
    return this.aggregators.map((aggregator) => aggregator.empty());
  }

  #merge(into: unknown[], from: unknown[]): void {
    for (let i = 0; i < into.length; i++) this.aggregators[i].merge(into[i], from[i]);
  }
}
