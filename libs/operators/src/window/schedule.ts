import { Heap } from './heap.js';
import type { Lane } from './lane.js';

interface Entry {
  readonly index: number;
  readonly lane: Lane;
}

function precedes(a: Entry, b: Entry): boolean {
  return a.index === b.index ? a.lane.keyText < b.lane.keyText : a.index < b.index;
}

/** Lanes by their next window and then their key, in a heap, so that closing a window needs no look at the others. */
export class Schedule {
  readonly #heap = new Heap(precedes);

  /** Call whenever a lane's next window has changed. Entries that this outdates are skipped later. */
  add(lane: Lane): void {
    this.#heap.add({ index: lane.nextWindow, lane });
  }

  /** Takes the first lane that has items in a window up to `index`. */
  takeDue(index: number): Lane | undefined {
    while (this.#heap.first && this.#heap.first.index <= index) {
      const first = this.#heap.takeFirst() as Entry;
      if (first.index === first.lane.nextWindow) return first.lane;
    }
    return undefined;
  }
}
