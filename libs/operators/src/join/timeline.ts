import type { JoinEntry } from './entry.js';

/** Entries sorted by time. Those with the same time stay in the order in which they were added. */
export class Timeline {
  #entries: JoinEntry[] = [];
  #head = 0;
  #lastIndex = 0;

  get length(): number {
    return this.#entries.length - this.#head;
  }

  get first(): JoinEntry | undefined {
    return this.#entries[this.#head];
  }

  add(entry: JoinEntry): void {
    const entries = this.#entries;
    if (this.length === 0 || entries[entries.length - 1].time <= entry.time) entries.push(entry);
    else entries.splice(this.#indexAfter(entry.time), 0, entry);
  }

  /** Removes and returns the earliest entry. There must be one. */
  takeFirst(): JoinEntry {
    const first = this.#entries[this.#head++];
    if (this.#head * 2 >= this.#entries.length) {
      this.#entries = this.#entries.slice(this.#head);
      this.#head = 0;
    }
    return first;
  }

  /** Visits the entries whose time is after `low` and at most `high`. */
  visit(low: number, high: number, visit: (entry: JoinEntry) => void): void {
    const entries = this.#entries;
    for (let i = this.#indexAfter(low); i < entries.length && entries[i].time <= high; i++) visit(entries[i]);
  }

  lastUpTo(time: number): JoinEntry | undefined {
    const index = this.#indexAfter(time) - 1;
    return index < this.#head ? undefined : this.#entries[index];
  }

  /** The index of the first entry after a time. Successive items are close, so the last answer is tried first. */
  #indexAfter(time: number): number {
    const entries = this.#entries;
    const last = this.#lastIndex;
    if (last > this.#head && last < entries.length && entries[last - 1].time <= time && entries[last].time > time)
      return last;
    let low = this.#head;
    for (let high = entries.length; low < high;) {
      const middle = (low + high) >>> 1;
      if (entries[middle].time <= time) low = middle + 1;
      else high = middle;
    }
    return (this.#lastIndex = low);
  }
}
