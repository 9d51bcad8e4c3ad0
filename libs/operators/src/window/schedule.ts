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
  readonly #heap: Entry[] = [];

  /** Call whenever a lane's next window has changed. Entries that this outdates are skipped later. */
  add(lane: Lane): void {
    const heap = this.#heap;
    const entry = { index: lane.nextWindow, lane };
    let at = heap.length;
    for (let parent; at > 0 && precedes(entry, heap[(parent = (at - 1) >>> 1)]); at = parent) heap[at] = heap[parent];
    heap[at] = entry;
  }

  /** Takes the first lane that has items in a window up to `index`. */
  takeDue(index: number): Lane | undefined {
    while (this.#heap.length > 0 && this.#heap[0].index <= index) {
      const first = this.#takeFirst();
      if (first.index === first.lane.nextWindow) return first.lane;
    }
    return undefined;
  }

  #takeFirst(): Entry {
    const heap = this.#heap;
    const [first, last] = [heap[0], heap[heap.length - 1]];
    let at = 0;
    for (let child = 1; child < heap.length; at = child, child = 2 * at + 1) {
      if (child + 1 < heap.length && precedes(heap[child + 1], heap[child])) child++;
      if (!precedes(heap[child], last)) break;
      heap[at] = heap[child];
    }
    heap[at] = last;
    heap.pop();
    return first;
  }
}
